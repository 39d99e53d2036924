// The type of a translation: it must have exactly the keys of the English text.

/** Portuguese and Spanish have one more plural form than English, for whole millions. */
type Forms<Key> = Key extends `${infer Stem}_other` ? Key | `${Stem}_many` : Key;

export type Translation<English> = {
  [Key in keyof English as Forms<Key>]: English[Key] extends string ? string : Translation<English[Key]>;
};
