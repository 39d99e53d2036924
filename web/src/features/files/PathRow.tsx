// A row that shows a file's name, with its folder underneath.

import { File } from "lucide-react";
import type { ReactNode } from "react";
import { visibleControls } from "../../ui/visibleControls";
import { folderOf, nameOf } from "./path";

interface Props {
  path: string;
  current: boolean;
  onOpen: (path: string) => void;
  children?: ReactNode;
}

export function PathRow({ path, current, onOpen, children }: Props) {
  return (
    <div className="entry">
      <button
        className="entry-open"
        aria-label={visibleControls(path)}
        aria-current={current}
        onClick={() => onOpen(path)}
      >
        <File />
        <PathName path={path} />
        {children}
      </button>
    </div>
  );
}

export function PathName({ path, hint = visibleControls(folderOf(path)) }: { path: string; hint?: string }) {
  return (
    <span className="grow">
      <span className="clip">{visibleControls(nameOf(path))}</span>
      {hint && <span className="soft clip">{hint}</span>}
    </span>
  );
}
