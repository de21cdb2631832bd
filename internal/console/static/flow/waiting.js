// The messages of a flow that wait on a broker for a later time.

import { countColumn, table, textCell } from "../parts/table.js";

const reasons = { retry: "Another attempt", order: "One before them", delay: "Their delay to pass" };

/** @param {Waiting} waiting */
function nextDue({ next }) {
  return next ? new Date(next).toLocaleString() : "";
}

/** @returns {Part<Flow>} */
export function waitingTable() {
  const { element, update } = table({
    title: "Waiting for later",
    empty: "",
    key: (/** @type {Waiting} */ waiting) => waiting.queue,
    text: (waiting) => waiting.queue,
    tone: () => false,
    urgency: () => 0,
    columns: [
      { title: "Queue", class: "name", cell: textCell((waiting) => waiting.queue) },
      { title: "Waiting for", cell: textCell((waiting) => reasons[waiting.for]) },
      { title: "Next due", cell: textCell(nextDue) },
      countColumn("Messages", (waiting) => waiting.messages),
    ],
  });
  return {
    element,
    update({ waiting = [] }) {
      element.hidden = waiting.length === 0;
      update(waiting);
    },
  };
}
