// A button that asks for files from this device.

import type { LucideIcon } from "lucide-react";
import { useRef } from "react";
import { IconButton } from "./IconButton";

interface Props {
  icon: LucideIcon;
  label: string;
  onFiles: (files: File[]) => void;
}

export function FilePicker({ onFiles, ...button }: Props) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <input
        ref={input}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          onFiles([...(target.files ?? [])]);
          // Clear the input, so that picking the same file again fires another change event.
          target.value = "";
        }}
      />
      <IconButton {...button} onClick={() => input.current?.click()} />
    </>
  );
}
