// Text for forks.

export const forks = {
  fork: {
    title: {
      fork: "Fork from here",
      edit: "Edit and resend",
      continue: "Continue with another agent",
    },
    about: {
      fork: "Starts a new conversation with the history up to the end of this turn. This one stays as it is.",
      edit: "Sends this in a new conversation that has the history before it. This one stays as it is.",
      continue:
        "The other agent gets a recap in a new conversation, and works on the same files. This one will not continue by itself.",
    },
    go: {
      fork: "Fork",
      edit: "Resend",
      continue: "Continue",
    },
    message: "First message",
    attach: "Attach {{name}}",
    files: "Files",
    choice: {
      keep: "As they are now",
      undo: "Undo first",
      worktree: "In a new worktree",
    },
    hint: {
      keep: "The same folder, with all later changes.",
      undo: "The same folder, without the changes of this turn and later ones.",
      worktree: "A copy of the files as they were after this turn.",
      worktreeBefore: "A copy of the files as they were before this turn.",
    },
    sameFiles: "It works in the same folder, on the files as they are now.",
    reviewUndo: "Review the undo",
    undoAndSend: "Undo and resend",
    making: "Copying the conversation…",
    noAgent: "No other agent is installed on this workspace’s machine.",
    joinedTurn: "This message joined a turn that was already running. Edit the prompt that began that turn.",
    from: "Forked from {{title}}",
  },
} as const;
