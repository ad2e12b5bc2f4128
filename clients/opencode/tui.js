// For OpenCode 2.x's terminal interface: shows what unturn answered, and moves the conversation
// back if the files could not follow it.

/** @param {Record<string, any>} context */
function setup({ client, data, ui }) {
  return data.on("rpc.unturn.answer", async (/** @type {Record<string, any>} */ event) => {
    const { sessionID, message, blocks, rewound } = event.data;
    const variant = blocks ? "error" : rewound == null ? "warning" : "success";
    const duration = variant === "success" ? 5000 : 15_000;
    ui.toast.show({ title: "unturn", message, variant, duration, sessionID });
    if (!blocks || rewound == null) return;
    if (rewound) await client.session.revert.stage({ sessionID, messageID: rewound, files: false });
    else await client.session.revert.clear({ sessionID });
  });
}

export default { id: "unturn-tui", setup };
