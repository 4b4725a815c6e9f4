globalThis.mine = true
