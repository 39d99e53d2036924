// Shows a workspace's tools, one at a time. Each tool is loaded when first chosen, and then stays mounted.

import { Folder, GitCompareArrows, Globe, SquareTerminal } from "lucide-react";
import { lazy, Suspense, useEffect, useRef, useState, type ComponentType, type ReactNode } from "react";
import { Boundary } from "../../ui/Boundary";
import type { Tool } from "../../core/navigation/route";
import { useBrowser } from "../browser/useBrowser";
import { t } from "../../core/i18n";
import type { ConversationId, Workspace } from "../../core/protocol/types";
import { Loading } from "../../ui/Page";
import { Tabs } from "../../ui/Tabs";
import { useTools } from "./available";
import { Ports } from "./Ports";
import { ShownContext } from "./visibility";
import "./tools.css";

interface Subject {
  workspace: Workspace;
  conversation?: ConversationId;
}

const PANELS: Record<Tool, ComponentType<Subject>> = {
  terminal: lazy(() => import("../terminal/TerminalPanel")),
  files: lazy(() => import("../files/FilesPanel")),
  changes: lazy(() => import("../changes/ChangesPanel")),
  browser: lazy(() => import("../browser/BrowserPanel")),
};

const ICONS = { terminal: SquareTerminal, files: Folder, changes: GitCompareArrows, browser: Globe };

interface Props extends Subject {
  /** The selected tool. Without one, the panel is hidden. */
  tool?: Tool;
  onChoose: (tool: Tool) => void;
  /** `title` is rendered before the tabs, and `children` after them. */
  title: ReactNode;
  children?: ReactNode;
}

export function ToolPanel({ tool, onChoose, title, children, ...subject }: Props) {
  const tools = useTools();
  const { otherHolder, waitingAgent } = useBrowser(subject.workspace.id, subject.conversation);
  const needsAttention = Boolean(otherHolder ?? waitingAgent);
  const [visited, setVisited] = useState<Tool[]>([]);
  if (tool && !visited.includes(tool)) setVisited([...visited, tool]);

  // Move the focus into the panel, because on a phone it covers the button that opened it.
  const panel = useRef<HTMLElement>(null);
  const open = tool !== undefined;
  useEffect(() => {
    if (open && !panel.current?.contains(document.activeElement)) panel.current?.focus();
  }, [open]);

  if (!visited.length) return null;
  return (
    <section ref={panel} className="tool-panel" aria-label={t("tools.title")} tabIndex={-1} hidden={!open}>
      <header className="bar">
        {title}
        <Tabs
          label={t("tools.title")}
          className="tool-tabs"
          tabs={tools.map((id) => ({
            id,
            content: <TabName tool={id} needsAttention={id === "browser" && id !== tool && needsAttention} />,
          }))}
          chosen={tool}
          onChoose={onChoose}
        />
        {children}
      </header>
      {open && (
        <Ports key={subject.workspace.id} workspace={subject.workspace.id} conversation={subject.conversation} />
      )}
      {tools
        .filter((id) => visited.includes(id))
        .map((id) => (
          <Slot key={id} tool={id} shown={id === tool} {...subject} />
        ))}
    </section>
  );
}

function TabName({ tool, needsAttention }: { tool: Tool; needsAttention: boolean }) {
  const Icon = ICONS[tool];
  return (
    <>
      <Icon />
      <span>{t(`tools.${tool}`)}</span>
      {needsAttention && <i />}
    </>
  );
}

function Slot({ tool, shown, ...subject }: Subject & { tool: Tool; shown: boolean }) {
  const Panel = PANELS[tool];
  return (
    <div className="tool-slot" role="tabpanel" aria-label={t(`tools.${tool}`)} hidden={!shown}>
      <ShownContext value={shown}>
        <Boundary>
          <Suspense fallback={<Loading />}>
            <Panel key={subject.workspace.id} {...subject} />
          </Suspense>
        </Boundary>
      </ShownContext>
    </div>
  );
}
