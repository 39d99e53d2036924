// A form that calls `submit` instead of navigating.

import type { ComponentProps } from "react";

export function Form({ submit, ...rest }: { submit: (fields: FormData) => void } & ComponentProps<"form">) {
  return (
    <form
      className="stack"
      {...rest}
      onSubmit={(event) => {
        event.preventDefault();
        submit(new FormData(event.currentTarget));
      }}
    />
  );
}
