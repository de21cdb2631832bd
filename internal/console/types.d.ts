// The types that the scripts' comments name. Those of the admin API have only the fields that the console reads.

type Condition = "idle" | "healthy" | "limited" | "failing" | "stuck" | "off";
type Tone = "good" | "warn" | "bad" | "accent" | "quiet";
type Child = Node | string | false | null | undefined;
type MessageHeaders = Record<string, string[]>;

type User = { name: string; role: "reader" | "administrator" };
type Line = { severity: "I" | "W" | "E"; text: string };

type Status = {
  startedAt: string;
  cpuSeconds: number;
  applications: Application[];
  flows: Flow[];
  queues: Queue[];
  pools: Pool[];
  brokers: { name: string; cause?: string; damage?: Damage[] }[];
  cluster?: Cluster;
};
type Damage = {
  queue: string;
  partition?: number;
  lost: number;
  maybeMore?: boolean;
  atMost?: boolean;
  unread?: boolean;
  folder: string;
};
/** A member without a lease has no self, and a cause. */
type Cluster = { name: string; self?: string; cause?: string; members: Member[] };
type Member = {
  id: string;
  name: string;
  tags?: string[];
  answers: boolean;
  startedAt?: string;
  flows?: MemberFlow[];
  failed?: Application[];
  pools?: Pool[];
};
type MemberFlow = Pick<Flow, "name" | "state" | "instances" | "processed" | "backedOut"> & { cause?: string };
type Application = {
  name: string;
  kind: "application" | "sharedLibrary" | "policyProject";
  state: "started" | "stopped" | "failed";
  cause?: string;
};
type InputShare = { node: string; own: number; separate: boolean; busy: number; readAhead: number; ordered: boolean };
type Waiting = { for: "retry" | "order" | "delay"; queue: string; messages: number; next?: string };
type Input = { node: string; queue?: string; route?: string; broker?: string; backoutQueue?: string };
type Flow = {
  name: string;
  state: "starting" | "running" | "paused" | "stopped" | "standby";
  notRunnable?: boolean;
  problems?: string[];
  diagnosis: { condition: Condition; text: string; node?: string };
  since?: string;
  delivery: string;
  risks?: string[];
  inputs: Input[] | null;
  dataSources?: string[];
  maxInstances: number;
  instances: number;
  busy: number;
  waitingForConnection: number;
  readAhead: number;
  unitSeconds: number;
  unitMessages: number;
  available?: { histogram: number[]; mean: number; advice?: string };
  gate?: { name: string; limit: number; inProgress: number; waiting: number };
  shares?: InputShare[];
  waiting?: Waiting[];
  processed: number;
  backedOut: number;
  retries: number;
  lastError?: string;
};
type Queue = {
  name: string;
  broker: string;
  depth: number;
  held: number;
  last: number;
  oldest?: string;
  uncounted?: boolean;
};
type Pool = {
  name: string;
  url: string;
  maxSize: number;
  open: number;
  peak: number;
  active: number;
  idle: number;
  abandoned: number;
  waiting: number;
  connects: number;
  timeouts: number;
  clusterMaxSize?: number;
  /** Left out when it is zero. */
  share?: number;
  cause?: string;
};
type Graph = { measured: boolean; nodes: GraphNode[]; wires: Wire[] };
type GraphNode = { name: string; type: string; input: boolean; messages: number; errors: number; seconds: number };
type Wire = { from: string; terminal: string; to: string };
type Message = {
  position?: number;
  stored?: string;
  time?: string;
  headers?: MessageHeaders;
  data: string | null;
  size?: number;
};
type Setting = { key: string; value: string; origin: string; masks?: Setting };
type Settings = { settings: Setting[]; warnings: string[] | null };

/** A queue, with the flows that read it and those that back out to it. */
type KnownQueue = Queue & { key: string; readers: string[]; backoutOf: string[] };
type KnownMember = Member &
  Required<Pick<Member, "tags" | "flows" | "failed" | "pools">> & {
    isSelf: boolean;
    /** Its silence says nothing, since the member that asks is cut off. */
    unheard: boolean;
  };
/** A flow that is started on a member. */
type Posting = { member: KnownMember; flow: MemberFlow };
/** A flow, with where it is started in the cluster, and the other members on which it is paused. */
type KnownFlow = Flow & { postings: Posting[]; pausedOn: KnownMember[] };
/** A status as the views get it. */
type Snapshot = Omit<Status, "flows" | "queues"> & {
  flows: KnownFlow[];
  queues: Map<string, KnownQueue>;
  members: KnownMember[];
  now: number;
};
/** Figures at one time. One with only a time marks a gap. */
type Point = { time: number } & Record<string, number>;

/** What every view is given. */
type Context = {
  api: import("./static/lib/api.js").Api;
  trends: import("./static/lib/trends.js").Trends;
  /** Why the user may change nothing and read no message, or "" for an administrator. */
  restriction: string;
  refresh(): void;
};
/** A piece of the page that is built once, and then updated in place. */
type Part<T> = { element: Element; update(value: T): void };
/** The signal given to a view ends when it is left. */
type View = Part<Snapshot> & { title: string };
