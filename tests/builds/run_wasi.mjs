// Runs a WebAssembly program under Node's WASI, and ends with its status.
import { readFileSync } from "node:fs";
import { WASI } from "node:wasi";

const preopens = { tests: "tests", [process.env.SCRATCH]: process.env.SCRATCH };
const wasi = new WASI({ version: "preview1", env: process.env, preopens, returnOnExit: true });
const imports = { wasi_snapshot_preview1: wasi.wasiImport };
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), imports);
process.exitCode = wasi.start(instance);
