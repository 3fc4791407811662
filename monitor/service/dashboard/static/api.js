// The service's /v1 routes, relative to this page, so that a proxy's path prefix carries over.

const PATIENCE = 15_000; // milliseconds

// Built from parts, since fetch refuses an address that holds a password.
export const BASE = new URL(".", location.origin + location.pathname).href;

class ServiceError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const streamPath = (id, suffix = "") => `v1/streams/${encodeURIComponent(id)}${suffix}`;

async function call(path, { signal, ...options }) {
  const signals = [AbortSignal.timeout(PATIENCE), signal].filter(Boolean);
  let response, content;
  try {
    response = await fetch(BASE + path, { ...options, cache: "no-store", signal: AbortSignal.any(signals) });
    content = response.status === 204 || (await response.json());
  } catch {
    const status = response ? ` (HTTP ${response.status})` : "";
    throw new ServiceError(`the service cannot be reached${status}`);
  }
  if (!response.ok) throw new ServiceError(content.error, response.status);
  return content;
}

export const get = (path, query, signal) => call(`${path}?${new URLSearchParams(query)}`, { signal });

export const send = (method, path, body = {}) =>
  call(path, { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });
