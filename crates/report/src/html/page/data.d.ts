// The JSON that `html.rs` writes.

export interface Data {
  scenarios: Scenario[];
  requests: Request[];
  plugins: Record<string, About | undefined>;
  opensOnBlame: boolean;
}

export interface Scenario {
  name: string;
  description: string;
  version: string;
  isWhatIf: boolean;
  notes: string[];
  failures: Failure[];
}

export interface About {
  purpose: string;
  reads: string;
  changes: string;
  refuses: string;
}

export interface Request {
  scenario: number;
  step: number;
  controllerRequest: number | null;
  name: string;
  target: string;
  line: number | null;
  outcome: RequestOutcome;
  code: number;
  deniedBy: string[];
  message: string;
  warnings: string[];
  causes: string[];
  notes: string[];
  hasExpect: boolean;
  failures: Failure[];
  pods: { wanted: number; created: number; refusal: string | null; isPreview: boolean } | null;
  stages: Stage[];
  input: Line[];
  output: Line[];
  patch: Line[] | null;
  oldObject: Line[] | null;
  secondRound: string | null;
}

export type RequestOutcome =
  | "refused"
  | "podsRefused"
  | "notEvaluated"
  | "failedOpen"
  | "noted"
  | "warned"
  | "allowed";

export interface Failure {
  line?: number;
  message: string;
  hints?: string[];
  wanted: string;
  actual: string;
}

export interface Stage {
  name: string;
  stage: string;
  round: number;
  depth: number;
  outcome: StageOutcome;
  isIdle: boolean;
  expression?: string;
  reasons?: string[];
  warnings?: string[];
  refusal?: string;
  overwrites?: string[];
  lines?: Line[];
}

export type StageOutcome =
  | "passed"
  | "changed"
  | "skipped"
  | "refused"
  | "warned"
  | "audited"
  | "failedOpen"
  | "notEvaluated";

export interface Line {
  text: string;
  by?: string;
  isMutated?: boolean;
  operation?: "added" | "removed";
}

export type View = "chain" | "compare" | "blame" | "patch" | "old";

/** What the reader looks at. Whatever is left out, or does not exist, is chosen by the viewer. */
export interface Place {
  request?: number;
  /** 0 is the request as it was sent, and `stages[0]` is 1. */
  stage?: number;
  view?: string;
}
