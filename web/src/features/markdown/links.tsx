// Renders links, images and mentions of files. Nothing from another origin is loaded until it is tapped.

import { createContext, useContext, type ReactNode } from "react";
import { isLocalAddress } from "../browser/localAddress";
import { linkedFile, mentionedFile, splitMentions } from "../place/addresses";
import { PlaceContext } from "../place/context";
import { FileLink } from "../place/FileLink";
import { isShowable } from "../place/pictures";
import { WorkspaceImage } from "../place/WorkspaceImage";
import { t } from "../../core/i18n";

const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
/** A server's address as logs print it, with or without its scheme. */
const BARE_LOCAL = /^(localhost|127\.0\.0\.1|0\.0\.0\.0):\d{2,5}(\/\S*)?$/;

/** A link cannot contain another. */
const InLink = createContext(false);

/** The workspace, if a link to one of its files can be made here. */
function useLinkablePlace() {
  const place = useContext(PlaceContext);
  return !useContext(InLink) && place?.files ? place : undefined;
}

interface LinkProps {
  destination: string;
  title?: string;
  children: ReactNode;
}

export function Link({ destination, title, children }: LinkProps) {
  const place = useContext(PlaceContext);
  if (useContext(InLink)) return children;
  const inside = <InLink value>{children}</InLink>;
  const href = BARE_LOCAL.test(destination) ? `http://${destination}` : destination;
  // The title comes second, so that it cannot hide where the link leads.
  const hint = title ? `${href}\n${title}` : href;
  if (!SAFE_LINK.test(href)) {
    const file = place?.files && linkedFile(href, place);
    return file ? <FileLink {...file}>{inside}</FileLink> : <span title={hint}>{inside}</span>;
  }
  // The agent's localhost is the workspace's machine, not this device.
  const browse = isLocalAddress(href) ? place?.browse : undefined;
  return (
    <a
      href={href}
      title={hint}
      target="_blank"
      rel="noopener noreferrer"
      onClick={(event) => {
        if (!browse || event.ctrlKey || event.metaKey) return;
        event.preventDefault();
        browse(href);
      }}
    >
      {inside}
    </a>
  );
}

export function Image({ destination, title, alt }: Omit<LinkProps, "children"> & { alt: string }) {
  const place = useContext(PlaceContext);
  const path = place && linkedFile(destination, place)?.path;
  const label = t("transcript.image", { alt: alt || (path ?? destination).replace(/^(data:[^;,]*).*/s, "$1") });
  return (
    <Link destination={destination} title={title}>
      {place?.files && path && isShowable(path) ? (
        <WorkspaceImage key={path} pictures={place.files.pictures} path={path} alt={alt || path} otherwise={label} />
      ) : (
        label
      )}
    </Link>
  );
}

/** Prose, with a link for each file that it mentions. */
export function Words({ text }: { text: string }) {
  const place = useLinkablePlace();
  if (!place) return text;
  return splitMentions(text, place).map((part, index) => {
    if (typeof part === "string") return part;
    // This is how the host records an image that the agent sends by its address.
    if (part.text.startsWith("file:") && isShowable(part.path))
      return <Image key={index} destination={part.text} alt="" />;
    return (
      <FileLink key={index} path={part.path} line={part.line}>
        {part.text}
      </FileLink>
    );
  });
}

/** Inline code, which is a link if it is a file's path or a local address. */
export function CodeSpan({ text }: { text: string }) {
  const place = useLinkablePlace();
  const canBrowse = useContext(PlaceContext)?.browse !== undefined;
  const code = <code>{text}</code>;
  if (canBrowse && (BARE_LOCAL.test(text) || (/^http\S+$/.test(text) && isLocalAddress(text)))) {
    return <Link destination={text}>{code}</Link>;
  }
  const file = place && mentionedFile(text, place, true);
  return file ? <FileLink {...file}>{code}</FileLink> : code;
}
