import { expect, test } from "vitest";
import { parseLocalAddress } from "./localAddress";

test.each([
  ["http://localhost:3000/a?b#c", "http://localhost:3000/a?b#c"],
  ["https://shop.localhost/", "https://shop.localhost/"],
  ["http://127.0.0.1:8000", "http://127.0.0.1:8000/"],
  ["http://[::1]:5173/", "http://[::1]:5173/"],
  ["http://0.0.0.0:8000/", "http://localhost:8000/"],
  ["http://[::]:8000/", "http://localhost:8000/"],
  ["http://localhost.example.com/", undefined],
  ["http://127.0.0.1.example.com/", undefined],
  ["http://localhost@example.com/", undefined],
  ["ftp://localhost/", undefined],
  ["src/main.rs", undefined],
])("%s", (address, local) => expect(parseLocalAddress(address)?.href).toBe(local));
