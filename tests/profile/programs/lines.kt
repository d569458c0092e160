// One hot line, one busy allocation and, with an argument, one line that traps.
@file:OptIn(kotlin.wasm.unsafe.UnsafeWasmMemoryApi::class, kotlin.wasm.ExperimentalWasmInterop::class)

@kotlin.wasm.WasmImport("wasi_snapshot_preview1", "args_sizes_get")
private external fun argsSizesGet(count: Int, bytes: Int): Int

class Cell(var value: Int)

fun mix(start: Int, rounds: Int): Int {
    var state = start
    var left = rounds
    while (left-- > 0) state = (state * 1664525 + 1013904223) % 2147483629 // hot
    return state
}

fun cell(value: Int): Cell {
    return Cell(value) // busy
}

fun share(whole: Int, parts: Int): Int {
    return whole % parts // traps
}

fun finish(state: Int, parts: Int): Int {
    return share(state ushr 1, parts) + 1 // calls
}

fun main() {
    val count = kotlin.wasm.unsafe.withScopedMemoryAllocator { memory ->
        val sizes = memory.allocate(8)
        argsSizesGet(sizes.address.toInt(), (sizes + 4).address.toInt())
        sizes.loadInt()
    }
    var state = count
    for (round in 0 until 2000) {
        state = mix(cell(state).value, 10000 + round)
    }
    if (count > 5) {
        println(count) // never
    }
    println(finish(state, 2 - count))
}
