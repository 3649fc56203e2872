// What the API gives. The scripts of this folder share one scope; CMake joins them in the order of their names.

type Query = Record<string, string | number>;
type Child = Node | string | false | null | undefined;

interface Status {
  name: string | null; state: string; is_running: boolean; reason: string | null; config_hash: string | null;
  read: number; written: number; filtered: number; pending: number; dead: number; discarded: number;
  queued_for_replay: number;
}
interface Overview {
  from: number; to: number;
  points: {at: number; records: number; dead: number}[];
  tiers: {name: string; share: number}[];
  stages: {name: string; is_sink: boolean; entered: number}[];
  alerts: {severity: string; title: string; details: string; since: string}[];
}
interface Failures { group: string; step: string; category: string; pattern: string; count: number }
interface Group extends Failures { share: number; last_seen_at: string; trend: string; recent: number[] }
interface Letter {
  id: number; step: string; category: string; reason: string; error_type: string; error_message: string;
  stack_trace: string | null; source_topic: string; partition?: number; position: number; retry_count: number; failed_at: string;
  raw_message?: string; raw_base64?: string; edited_message?: string; edited_base64?: string; element: string | null;
  resolution: string | null;
}
interface Fault { part: string; offset: number; length: number }
interface LetterView { letter: Letter; fault?: Fault; is_whole: boolean }
interface DryRun { selected: number; replaying: number; would_fix: number; would_fail: number; unchecked_steps: string[]; failures: Failures[] }
interface Replayed { state: string; selected: number; fixed: number; failed: number; pending: number; failures: Failures[] }
