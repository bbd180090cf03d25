// What the page reads of the operations' outputs, which docs/operations.md gives in full.

export interface Problem { code: string; message: string; hint?: string | null }

export interface Row {
  seq: number; at: number; kind: string; text: string;
  id?: string; tab?: string; failed?: boolean; open?: boolean; until?: number; parent?: string; level?: string;
  method?: string; status?: number; note?: string; type?: string; from?: string; rule?: string;
  size?: number; wait_ms?: number; ms?: number;
  during?: boolean; place?: string; with?: string[]; pid?: number; by_person?: boolean;
}
export interface Bars { rows: Row[]; head: number; cut: number; earlier: number | null; unsettled: number[] }

export interface Header { name: string; value: string }
export interface Frame {
  function?: string; url: string; line: number; column: number; code?: string;
  original?: { file: string; line: number; column: number }; variables?: { name: string; value: unknown }[];
}
export interface Excerpt { text: string; offset: number; length: number; next?: number }
export interface Content {
  content_type: string | null; size: number; truncated?: boolean; missing?: string; excerpt?: Excerpt; file?: Artifact;
}
export interface Message { at: number; number: number; sent?: boolean; event?: string; data: string; size: number; binary?: boolean; truncated?: boolean }
export interface RequestRow {
  id: string; at: number; method: string; url: string; type: string; source: string; failed: boolean; size: number;
  tab?: string; status?: number; program?: string; protocol?: string; rule?: string; delayed_by?: string; held?: string;
  duration_ms?: number; remark?: string; served_from?: string; caused_by?: string; during?: string; replay_of?: string;
  failure?: { text: string }; rpc?: { code: string | number; message?: string };
  stream?: { format: string; close?: { code: number; reason: string } };
  near_miss?: { rule: string; field: string; wanted: string; got: string };
  messages?: Message[]; message_count?: number; sent?: string; body?: string;
}
export interface Held extends RequestRow { left_ms: number }
export interface Summary {
  request: RequestRow; redirected_from?: string; sent?: Content; body?: Content; rpc?: object;
  timing?: Record<string, number>; initiator?: { kind: string; stack?: Frame[] };
}

/** As `rule_schema` describes it. The form knows only some of its fields, and keeps the rest. */
export type Rule = Record<string, any>;
export interface RuleRow { id: string; summary: string; hits: number; used_up?: boolean; from_file?: boolean; revision: string; rule: Rule }
export interface Group { name: string; color: string | null; rules: number }
export interface Change { id: number; at: number; by: string; what: string; undoes?: number; undone?: boolean }

export interface Approval {
  id: string; client: string; tool: string; question: string; args: unknown; asked_at: number; expires_at: number; lasting: boolean;
}
export interface Call {
  id?: number; at: number; client: string; tool: string; args: unknown; outcome?: string; code?: string; ms?: number; bytes?: number;
  progress?: { done: number; total: number; message: string };
}
export interface Tally {
  name: string; identity: string; first: number; calls: number; failed: number; total_ms: number; median_ms: number; slowest_ms: number; bytes: number;
}
export interface Notes { count: number; reasons: { why: string; count: number; about: string[] }[] }

export interface Asked { kind: 'pick' | 'handover'; text: string; picked: number; tab: string; by: string; expires_at: number }
export interface Live { tabs: [string, string][]; observation: { tabs: string[]; by: string; until: number | null } | null; asked: Asked | null }
export interface Process {
  pid: number; parent: number | null; command: string; ports: number[]; started: number; restarts: number; preload: string | null;
  exit: { code?: number; signal?: string; crashed?: boolean } | null;
}
export interface Probe { id: string; at: string; values: string[]; state: string | null }

export interface Kept { number: number; tool: string; at: number; verdict: string; summary: string }
export interface FileLines { path: string; ran: number[]; partly: number[]; not_run: number[]; uncalled?: number[]; doubtful?: number[] }
export interface FileDiff { path: string; lines: [number, string][]; changed: number[]; removed_before: number[]; is_cut: boolean }
export interface MapState { route: string; from: number | null; by: string; controls: number }
export interface Bug { text: string; also?: string[]; steps: object[]; path: string; state: number | null }

export interface Evidence { at: number; revision?: string; filter: string; mocks?: string[]; screenshots?: [string, string][] }
export interface Attempt extends Evidence { verdict: string; why: string; patch?: string; base_url?: string }
export interface Case {
  id: string; title?: string; state: string; reproduced: boolean; base_url?: string; failure: { id: string; text: string };
  steps: object[]; expect: object[]; opened: Evidence; attempts: Attempt[];
}
export interface Cell { fault: string; outcome: string; evidence: string; reproduce?: { tool: string; args: object } }
export interface Sweep { name: string; verdict?: string; text?: string; took_ms: number; calls: { call: string; step: number; action: string; cells: Cell[] }[] }
export interface Recording {
  name: string; url: string; started: number; ms: number; video: string | null; audio?: string | null; har: string | null;
  actions: number; requests: number; notes?: string[];
}
export interface Artifact { name: string; path: string; size: number; created: number }
export interface SourceFile { path: string; file: string; line: number | null; by: string; serial: number }

export interface View {
  element: HTMLElement;
  /** Called while the view shows, and again after `every` milliseconds (1000), or at once if it gives true. */
  refresh(): Promise<boolean | void>;
  every?: number;
  /** What a link to the view asks for. */
  show?(what: string): void;
  /** Keys that work anywhere in the view but in a text field. */
  keys?: Record<string, () => void>;
}
