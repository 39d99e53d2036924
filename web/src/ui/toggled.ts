// A choice of several, after one of them is pressed.

export const toggled = <T>(items: T[], item: T) =>
  items.includes(item) ? items.filter((it) => it !== item) : [...items, item];
