// Sizes the app to the space above the on-screen keyboard, which Safari draws over the page.

export function fitAboveKeyboard(): void {
  const viewport = window.visualViewport;
  viewport?.addEventListener("resize", () => {
    const covered = viewport.scale === 1 && viewport.height < innerHeight - 1;
    document.documentElement.style.setProperty("--visible-height", covered ? `${viewport.height}px` : null);
    if (covered) scrollTo(0, 0);
  });
}
