;; The `wasm-import` row of the call matrix: the two loops of the sample `calls`, with the arithmetic in the host.
(module
  (import "tare" "step" (func $step (param i32) (result i32)))

  ;; Exported and mutable, so that the compiler cannot know it.
  (global $salt (export "salt") (mut i32) (i32.const 1))

  (func $latency_wasm_import (export "latency_wasm_import") (param $n i64) (result i64)
    (local $i i64) (local $salt i32) (local $value i32)
    (local.set $salt (global.get $salt))
    (block $done
      (loop $calls
        (br_if $done (i64.ge_s (local.get $i) (local.get $n)))
        (local.set $value (call $step (i32.xor (local.get $value) (local.get $salt))))
        (local.set $i (i64.add (local.get $i) (i64.const 1)))
        (br $calls)))
    (i64.extend_i32_s (local.get $value)))

  (func $throughput_wasm_import (export "throughput_wasm_import") (param $n i64) (result i64)
    (local $i i64) (local $total i32)
    (block $done
      (loop $calls
        (br_if $done (i64.ge_s (local.get $i) (local.get $n)))
        (local.set $total (i32.add (local.get $total) (call $step (i32.wrap_i64 (local.get $i)))))
        (local.set $i (i64.add (local.get $i) (i64.const 1)))
        (br $calls)))
    (i64.extend_i32_s (local.get $total))))
