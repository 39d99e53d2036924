// One row of a menu.

import type { LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

type Props = { icon: LucideIcon; label: string; danger?: boolean } & ComponentProps<"button">;

export function MenuItem({ icon: Icon, label, danger, ...rest }: Props) {
  return (
    <button className={danger ? "menu-item danger" : "menu-item"} {...rest}>
      <Icon />
      {label}
    </button>
  );
}
