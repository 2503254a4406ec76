// The module that the bridge's build script generates.
export default function init(): Promise<unknown>;
