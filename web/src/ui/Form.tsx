// A form that stays on the page.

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
