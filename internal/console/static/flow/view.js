// One flow: why it is as it is, and what can be done about it.

import { targetPath } from "../lib/api.js";
import { html, setAttribute, setText } from "../lib/dom.js";
import { clock, count, duration, figure } from "../lib/format.js";
import { poolLink } from "../lib/links.js";
import { follow } from "../lib/poll.js";
import { isTroubled, queuesOf } from "../lib/snapshot.js";
import { startStop } from "../parts/actions.js";
import { backoutBadge } from "../parts/backouts.js";
import { badge, conditionOf, facts, heading, linkList, panel } from "../parts/basics.js";
import { chart } from "../parts/chart.js";
import { line, report } from "../parts/report.js";
import { settingsPanel } from "../parts/settings.js";
import { flowMembers } from "../views/members.js";
import { queueTable } from "../views/tables.js";
import { graphFigure } from "./graph.js";
import { instancesPanel } from "./instances.js";
import { latencyPanel } from "./latency.js";
import { sharesTable } from "./shares.js";
import { tapSection } from "./tap.js";
import { trialControl } from "./trial.js";
import { waitingTable } from "./waiting.js";

const mainSettings = ["additionalInstances", "commitCount", "maximumRateMsgsPerSec", "backoutThreshold", "order"];

/** @returns {Part<Flow>} */
function diagnosisBox() {
  const [sentence, since] = [html("p"), html("small")];
  // The sentence has figures that change each second, so only a change of condition is spoken.
  const spoken = html("span", { class: "unseen", role: "status" });
  const element = html("div", { class: "diagnosis" }, sentence, since, spoken);
  let condition = "";
  return {
    element,
    update(flow) {
      setAttribute(element, "data-tone", conditionOf(flow).tone);
      setText(sentence, flow.diagnosis.text);
      setText(since, flow.since ? `Since ${clock(flow.since)}` : "");
      if (condition !== flow.diagnosis.condition) setText(spoken, flow.diagnosis.text);
      condition = flow.diagnosis.condition;
    },
  };
}

/** @returns {Part<Flow>} */
function totalsPanel() {
  const list = facts();
  return {
    element: panel("Since it started", [], list.element),
    update({ processed, backedOut, retries, unitSeconds, unitMessages, readAhead, gate, lastError, risks }) {
      list.update([
        ["Processed", count(processed)],
        ["Backed out", count(backedOut), backedOut > 0 && "bad"],
        ["Units tried again", count(retries), retries > 0 && "warn"],
        ["Messages in a unit", unitSeconds > 0 ? figure(unitMessages) : ""],
        ["Time for a unit", unitSeconds > 0 ? duration(unitSeconds) : ""],
        ["Read ahead", count(readAhead)],
        ["Gate", gate && `${gate.inProgress} in progress, ${gate.waiting} held; limit ${gate.limit}`],
        ["Last retry's cause", lastError],
        ["At risk", risks?.join("; "), "warn"],
      ]);
    },
  };
}

/** @returns {Part<Flow | undefined>} */
function refusalPanel() {
  const list = report({ spoken: false });
  const advice = html("small", {}, "It does not run until these are put right and it is deployed again.");
  const element = panel("What stands in the way", [advice], list.element);
  return {
    element,
    update(flow) {
      element.hidden = !flow?.notRunnable;
      list.update((flow?.problems ?? []).map((text) => line("W", text)));
    },
  };
}

/**
 * @param {Context} context
 * @param {AbortSignal} signal
 * @param {string} name APP/FLOW.
 * @returns {View}
 */
export function flowView(context, signal, name) {
  const path = targetPath(name);
  /** @type {KnownFlow | undefined} */
  let flow;
  const [condition, diagnosis, missing, pools] = [badge(), diagnosisBox(), report(), linkList(poolLink)];
  const [toggle, trial] = [startStop(context, name), trialControl(context, name)];
  const [instances, totals, backouts] = [instancesPanel(), totalsPanel(), backoutBadge()];
  const [refusal, members, shares] = [refusalPanel(), flowMembers(name), sharesTable()];
  const waiting = waitingTable();
  const delivery = html("span");
  const tap = tapSection(context, signal, path, () => graph.select(undefined));
  const graph = graphFigure(tap.watch);
  follow(context, `${path}/graph`, signal, graph.update);
  const charts = [
    chart("Messages a second", [
      ["processed", "processed", "accent"],
      ["backedOut", "backed out", "bad"],
    ]),
    chart("Messages on its queues", [["backlog", "waiting", "accent"]]),
    chart("Busy instances", [
      ["working", "busy", "accent"],
      ["waiting", "waiting for a connection", "warn"],
    ]),
  ];
  const queues = queueTable(context, (snapshot) =>
    flow ? [...queuesOf(snapshot, flow, "queue"), ...queuesOf(snapshot, flow, "backoutQueue")] : [],
  );
  const help = () => context.api.get("console/workload.json", signal);
  const workload = settingsPanel(context, signal, {
    title: "Workload",
    path: `${path}/workload`,
    help,
    main: mainSettings,
  });
  const promise = html("span", { class: "aside" }, delivery, pools.element);
  const about = html("span", { class: "heading" }, condition.element, backouts.element, promise);
  const controls = html("span", { class: "actions" }, trial.element, toggle.element);
  const figures = [
    html("div", { class: "charts" }, ...charts.map(({ element }) => element)),
    html("div", { class: "columns thirds" }, instances.element, latencyPanel(context, signal, path), totals.element),
  ];
  const body = html(
    "div",
    {},
    diagnosis.element,
    members.element,
    panel("Graph", graph.tools, graph.element, tap.element),
    ...figures,
    waiting.element,
    shares.element,
    html("div", { class: "columns major" }, workload, queues.element),
  );
  return {
    title: name,
    element: html("div", {}, heading(name, [about], [controls]), missing.element, refusal.element, body),
    update(snapshot) {
      flow = snapshot.flows.find((other) => other.name === name);
      about.hidden = !flow;
      for (const part of [body, promise, controls]) part.hidden = !flow || Boolean(flow.notRunnable);
      refusal.update(flow);
      missing.update(flow ? [] : [line("E", `No flow ${name} is deployed.`)]);
      if (!flow) return;
      condition.update(conditionOf(flow));
      const guarantee = flow.delivery === "exactlyOnce" ? "Exactly once" : "At least once";
      setText(delivery, flow.dataSources ? `${guarantee} · uses ` : guarantee);
      pools.update(flow.dataSources ?? []);
      backouts.update(queuesOf(snapshot, flow, "backoutQueue"));
      graph.blame(flow.diagnosis.node, isTroubled(flow) ? "bad" : "warn");
      const standby = flow.state === "standby";
      for (const part of figures) part.hidden = standby;
      graph.standBy(standby);
      toggle.update(flow.state !== "stopped");
      for (const part of [diagnosis, trial, instances, waiting, shares, totals]) part.update(flow);
      for (const { update } of charts) update(context.trends.of("flow", name));
      members.update(snapshot);
      queues.update(snapshot);
    },
  };
}
