// The parts of Node.js that bulkhead's scripts use, since not every build of Node comes with its types.
declare const process: { argv: string[]; env: Record<string, string | undefined> };
declare const require: {
  (name: string): any;
  resolve(name: string, options: { paths: string[] }): string;
};

declare module "node:fs" {
  function realpathSync(path: string): string;
  function readFileSync(path: URL, encoding: "utf8"): string;
}
declare module "fs" {
  export * from "node:fs";
}
declare module "path" {
  function dirname(path: string): string;
  function join(...parts: string[]): string;
}
declare module "node:timers/promises" {
  function setTimeout(milliseconds: number): Promise<void>;
}
declare module "node:url" {
  function fileURLToPath(url: URL): string;
}

interface Array<T> {
  findLast(wanted: (item: T) => boolean): T | undefined;
}
