// Scales a large photo down to what models take. They would shrink it themselves, or refuse it.

/** The longest side that models take, in pixels. */
const MAX_SIDE = 2000;
/** Some models refuse an image of over 5 MB in base64. */
const MAX_BYTES = 3_750_000;
const QUALITY = 0.85;
/** GIF is left out, because it is usually an animation. */
const PHOTO = /^image\/(jpeg|png|webp|avif|hei[cf])$/;

/** Photos are scaled one at a time, because a decoded one takes 50 to 200 MB. */
let last: Promise<unknown> = Promise.resolve();

export const isPhoto = (file: File) => PHOTO.test(file.type);

/** Resolves with `undefined` if the photo is small enough, or this browser cannot decode it. */
export function scaleDown(photo: File): Promise<File | undefined> {
  const scaled = last.then(() => scale(photo)).catch(() => undefined);
  last = scaled;
  return scaled;
}

async function scale(photo: File): Promise<File | undefined> {
  // This applies the camera's orientation.
  const image = await createImageBitmap(photo);
  try {
    let ratio = Math.min(1, MAX_SIDE / Math.max(image.width, image.height));
    if (ratio === 1 && photo.size <= MAX_BYTES) return undefined;
    let scaled = await encode(image, ratio, photo.type);
    // PNG has no quality to lower. Its size follows its area, so one step usually suffices.
    while (scaled.size > MAX_BYTES) {
      ratio *= 0.95 * Math.sqrt(MAX_BYTES / scaled.size);
      scaled = await encode(image, ratio, photo.type);
    }
    const { type } = scaled;
    const extension = type === "image/png" ? "png" : "jpg";
    const name = type === photo.type ? photo.name : `${photo.name.replace(/\.[^.]*$/, "")}.${extension}`;
    return new File([scaled], name, { type });
  } finally {
    image.close();
  }
}

function encode(image: ImageBitmap, ratio: number, originalType: string): Promise<Blob> {
  const canvas = new OffscreenCanvas(Math.round(image.width * ratio) || 1, Math.round(image.height * ratio) || 1);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("This browser cannot draw an image.");
  context.imageSmoothingQuality = "high";
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  const transparent = originalType !== "image/jpeg" && hasTransparency(context);
  return canvas.convertToBlob({ type: transparent ? "image/png" : "image/jpeg", quality: QUALITY });
}

function hasTransparency(context: OffscreenCanvasRenderingContext2D): boolean {
  const { data } = context.getImageData(0, 0, context.canvas.width, context.canvas.height);
  for (let alpha = 3; alpha < data.length; alpha += 4) if (data[alpha] !== 255) return true;
  return false;
}
