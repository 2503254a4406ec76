// The worker's module, which the build script generates too.
export default function init(): Promise<unknown>;
