/** Requests, typed by `operations.ts`, which `make lint` writes from the server's own operations. */
import { type Query, queryString } from "../router";
import { signal } from "../signal";
import type { Gets, Posts } from "./operations";

export type Got<P extends keyof Gets> = Gets[P]["gives"];
export type Posted<P extends keyof Posts> = Posts[P]["gives"];
export type Sent<P extends keyof Posts> = Posts[P]["takes"];

export class Refusal extends Error {
  constructor(
    message: string,
    /** 0 where the server gave no answer. */
    readonly status: number,
  ) {
    super(message);
  }
}

/** Rises after each change, so that everything on the page is read again. */
export const changes = signal(0);
export const readAgain = () => changes.set(changes.get() + 1);

/** Rises whenever the server asks for credentials. */
export const challenges = signal(0);

let csrfToken: string | null = null;
export const setCsrfToken = (token: string | null) => void (csrfToken = token);

const MAX_TRIES = 4;
const MAX_PAUSE_SECONDS = 10;

/** Waits as long as a busy server asks. A change is sent again only if none of it was done. */
async function patiently(address: string, init: RequestInit): Promise<Response> {
  for (let tries = 1; ; tries++) {
    const response = await fetch(address, init);
    const pause = Number(response.headers.get("Retry-After") ?? NaN);
    const untouched = response.headers.has("Headwater-Not-Started");
    const again = untouched ? tries < MAX_TRIES : init.method !== "POST" && tries < 2;
    if (!(again && pause <= MAX_PAUSE_SECONDS)) return response;
    await new Promise((resume) => setTimeout(resume, pause * (1000 + 500 * Math.random())));
  }
}

export async function request<T>(path: string, init: RequestInit = {}): Promise<T> {
  const headers = {
    Accept: "application/json",
    "Content-Type": "application/json",
    "X-CSRF-Token": csrfToken ?? "",
  };
  const response = await patiently(`/api/v1${path}`, { ...init, headers }).catch(() => {
    throw new Refusal("The server cannot be reached. Check your connection, then try again.", 0);
  });
  const body = await response.json().catch(() => undefined);
  if (response.ok && body !== undefined) return body;
  if (response.status === 401 && !path.startsWith("/session")) challenges.set(challenges.get() + 1);
  throw new Refusal(body?.message ?? `The server answered ${response.status}. Try again.`, response.status);
}

export const addressOf = <P extends keyof Gets>(path: P, query: Gets[P]["takes"]) =>
  path + queryString(query as Query);

/** A POST that changes nothing. */
export const ask = <P extends keyof Posts>(path: P, body: Sent<P>, signal?: AbortSignal) =>
  request<Posted<P>>(path, { method: "POST", body: JSON.stringify(body), signal });

export async function change<P extends keyof Posts>(path: P, body: Sent<P>) {
  const result = await ask(path, body);
  readAgain();
  return result;
}
