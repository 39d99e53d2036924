// Gives the texts inside it a workspace, whose files and browser their links then open.

import { useEffect, useMemo, type ReactNode } from "react";
import { useHost, useOverview } from "../host/hooks";
import { useOpenInBrowser } from "../browser/useOpenInBrowser";
import { filesRoute, useOpenFile } from "../files/useOpenFile";
import { href } from "../../core/navigation/route";
import type { ConversationId, WorkspaceId } from "../../core/protocol/types";
import { PlaceContext } from "./context";
import { Pictures } from "./pictures";

interface Props {
  /** The default is the conversation's. */
  workspace?: WorkspaceId;
  conversation?: ConversationId;
  /** The folder that relative links start from. */
  folder?: string;
  children: ReactNode;
}

export function PlaceProvider({ workspace: given, conversation, folder, children }: Props) {
  const { key, connection } = useHost();
  const { conversations, workspaces } = useOverview();
  const workspace = given ?? conversations?.find(({ id }) => id === conversation)?.workspace;
  const root = workspaces?.find(({ id }) => id === workspace)?.path;
  const open = useOpenFile(workspace, conversation);
  const browse = useOpenInBrowser(workspace, conversation);
  const place = useMemo(() => {
    if (!workspace || !root) return undefined;
    const pictures = new Pictures(connection, workspace);
    const files = open && { href: href(filesRoute(key, workspace, conversation)), open, pictures };
    return { root, folder, files, browse };
  }, [key, connection, workspace, conversation, root, folder, open, browse]);
  useEffect(() => () => place?.files?.pictures.clear(), [place]);
  return <PlaceContext value={place}>{children}</PlaceContext>;
}
