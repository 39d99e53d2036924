// Lays out the tool panel beside a conversation, or over it when there is no room for both.

import { ChevronLeft, X } from "lucide-react";
import { useEffect, useRef, useState, type ReactNode } from "react";
import { useOverview } from "../host/hooks";
import { href, replaceRoute, type Route } from "../../core/navigation/route";
import { useBrowser } from "../browser/useBrowser";
import { PlaceProvider } from "../place/PlaceProvider";
import { t } from "../../core/i18n";
import { IconButton } from "../../ui/IconButton";
import { useTools } from "./available";
import { Opener } from "./Opener";
import { ToolPanel } from "./ToolPanel";

interface Props {
  route: Extract<Route, { page: "conversation" }>;
  /** Renders the conversation. It receives the button that opens the tools, if any tool is available. */
  children: (opener: ReactNode) => ReactNode;
}

export function Beside({ route, children }: Props) {
  const { conversations, workspaces } = useOverview();
  const tools = useTools();
  const summary = conversations?.find(({ id }) => id === route.id);
  const workspace = workspaces?.find(({ id }) => id === summary?.workspace);
  const tool = workspace && tools.find((it) => it === route.tool);
  const browser = useBrowser(workspace?.id, route.id);
  const [last, setLast] = useState(tool);
  if (tool && tool !== last) setLast(tool);

  const button = useRef<HTMLButtonElement>(null);
  const closed = !tool && last !== undefined;
  useEffect(() => {
    if (closed && document.activeElement?.closest(".tool-panel")) button.current?.focus();
  }, [closed]);

  const next =
    (browser.otherHolder ?? browser.waitingAgent) ? "browser" : (tools.find((it) => it === last) ?? tools[0]);
  // Opening makes a history entry, so that a phone's back gesture returns to the conversation.
  const open = () => location.assign(href({ ...route, tool: next }));
  const close = () => replaceRoute({ ...route, tool: undefined });
  const opener = workspace && tools.length > 0 && (
    <Opener ref={button} browser={browser} open={Boolean(tool)} onClick={tool ? close : open} />
  );
  return (
    <div className="beside" data-open={Boolean(tool)}>
      <div className="beside-main">
        <PlaceProvider conversation={route.id}>{children(opener)}</PlaceProvider>
      </div>
      {workspace && (
        <ToolPanel
          workspace={workspace}
          conversation={route.id}
          tool={tool}
          onChoose={(tool) => replaceRoute({ ...route, tool })}
          title={
            <>
              <IconButton className="when-over" icon={ChevronLeft} label={t("action.back")} onClick={close} />
              <div className="grow">
                <h2 className="clip">{workspace.name}</h2>
                {summary && (
                  <p className="when-over facts clip" data-signal={summary.state}>
                    <b>{t(`state.${summary.state}`)}</b>
                  </p>
                )}
              </div>
            </>
          }
        >
          <IconButton className="when-beside" icon={X} label={t("tools.close")} onClick={close} />
        </ToolPanel>
      )}
    </div>
  );
}
