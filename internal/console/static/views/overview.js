// The whole server at a glance.

import { troublesElsewhere } from "../lib/cluster.js";
import { html, setAttribute, setText } from "../lib/dom.js";
import { age, count, plural } from "../lib/format.js";
import { isTroubled } from "../lib/snapshot.js";
import { backoutBadge } from "../parts/backouts.js";
import { conditionOf, heading } from "../parts/basics.js";
import { chart } from "../parts/chart.js";
import { line, report } from "../parts/report.js";
import { filterBox } from "./listing.js";
import { memberTable } from "./members.js";
import { flowTable, poolTable, queueTable } from "./tables.js";

/** Troubles on other members get at most so many lines. */
const mostTroubles = 5;

/**
 * @param {KnownFlow[]} flows
 * @returns {{text: string, tone: Tone}}
 */
function verdict(flows) {
  if (flows.length === 0) return { text: "No flow is deployed", tone: "quiet" };
  const troubled = flows.filter(isTroubled).length;
  if (troubled === 0) return { text: "No flow needs attention", tone: "good" };
  return { text: `${plural(troubled, "flow")} ${troubled === 1 ? "needs" : "need"} attention`, tone: "bad" };
}

/** @param {Flow[]} flows */
function census(flows) {
  const words = flows.map((flow) => conditionOf(flow).text);
  return ["paused", "stuck", "failing", "limited", "not runnable", "starting", "healthy", "idle", "standby", "stopped"]
    .filter((word) => words.includes(word))
    .map((word) => `${count(words.filter((other) => other === word).length)} ${word}`);
}

/**
 * What is wrong outside any one flow.
 * @param {Snapshot} snapshot
 */
function outages({ brokers, pools, applications }) {
  /** @type {(kind: string, all: {name: string, cause?: string}[]) => Line[]} */
  const causes = (kind, all) =>
    all.flatMap(({ name, cause }) => {
      if (!cause) return [];
      const subject = `${kind} ${name}: `;
      return line("E", subject + cause.replace(subject.replace(kind, kind.toLowerCase()), ""));
    });
  const damage = brokers.flatMap(({ name, damage = [] }) => damage.map((found) => damageLine(name, found)));
  return [
    ...causes("Broker", brokers),
    ...damage,
    ...causes("Data source", pools),
    ...causes("Application", applications),
  ];
}

/**
 * @param {string} broker
 * @param {Damage} damage
 */
function damageLine(broker, { queue, partition, lost, maybeMore, atMost, unread, folder }) {
  const loss = `${atMost ? "up to " : ""}${plural(lost, "message")} lost${maybeMore ? ", perhaps more" : ""}`;
  const onQueue = unread ? `messages of queue ${queue} were removed unread` : `queue ${queue} was damaged`;
  const event = partition === undefined ? onQueue : `records of topic ${queue} were removed`;
  const text = `Broker ${broker}: ${event}, with ${loss}. The report is in ${folder}.`;
  return line(lost > 0 || maybeMore ? "E" : "W", text);
}

/** @param {Snapshot} snapshot */
function memberTroubles({ cluster, members }) {
  if (cluster?.cause) return []; // it is this member that is cut off, as the strip above says
  const all = troublesElsewhere(members);
  const rest = all.length > mostTroubles ? [`And ${count(all.length - mostTroubles)} more on other members.`] : [];
  return [...all.slice(0, mostTroubles), ...rest].map((text) => line("E", text));
}

/**
 * @param {Context} context
 * @returns {View}
 */
export function overviewView(context) {
  const charts = [
    chart("Messages a second", [
      ["processed", "processed", "accent"],
      ["backedOut", "backed out", "bad"],
    ]),
    chart("Messages on queues", [
      ["backlog", "waiting", "accent"],
      ["parked", "backed out", "bad"],
    ]),
    chart("Instances", [
      ["working", "busy", "accent"],
      ["waiting", "waiting for a connection", "warn"],
    ]),
    chart("Connections", [
      ["active", "in use", "accent"],
      ["idle", "idle", "quiet"],
    ]),
  ];
  const [flows, queues, pools] = [flowTable(context), queueTable(context), poolTable()];
  const members = memberTable();
  const filter = filterBox([flows, members, queues, pools]);
  const summary = html("span", { class: "badge", role: "status" });
  const backouts = backoutBadge();
  const detail = html("span", { class: "aside" });
  const problems = report({ spoken: false });
  return {
    title: "Overview",
    element: html(
      "div",
      { class: "overview" },
      heading("Overview", [summary, backouts.element, detail], [filter.element]),
      problems.element,
      html("div", { class: "charts" }, ...charts.map(({ element }) => element)),
      flows.element,
      members.element,
      html("div", { class: "columns" }, queues.element, pools.element),
    ),
    update(snapshot) {
      const { text, tone } = verdict(snapshot.flows);
      setText(summary, text);
      setAttribute(summary, "data-tone", tone);
      setText(detail, [...census(snapshot.flows), `up for ${age(snapshot.startedAt, snapshot.now)}`].join(" · "));
      backouts.update([...snapshot.queues.values()].filter((queue) => queue.backoutOf.length > 0));
      problems.update([...outages(snapshot), ...memberTroubles(snapshot)]);
      for (const { update } of charts) update(context.trends.of("server"));
      filter.update(snapshot);
    },
  };
}
