// Safari lays its on-screen keyboard over the page. This sizes the app to what is left.

export function fitAboveKeyboard(): void {
  const viewport = window.visualViewport;
  viewport?.addEventListener("resize", () => {
    const covered = viewport.scale === 1 && viewport.height < innerHeight - 1;
    document.documentElement.style.setProperty("--visible-height", covered ? `${viewport.height}px` : null);
    if (covered) scrollTo(0, 0);
  });
}
