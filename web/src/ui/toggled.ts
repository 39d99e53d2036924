// Adds an item to a selection, or removes it if it is already there.

export const toggled = <T>(items: T[], item: T) =>
  items.includes(item) ? items.filter((it) => it !== item) : [...items, item];
