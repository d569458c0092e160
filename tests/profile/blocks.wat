;; A bump allocator that writes into the blocks it handles, and a program that uses it.
(module
  (memory 1)
  (global $top (mut i32) (i32.const 1024))
  (global $freed (mut i32) (i32.const 0))

  (func $malloc (param $size i32) (result i32) (return_call $take (local.get $size)))
  (func $take (param $size i32) (result i32)
    (if (i32.gt_u (local.get $size) (i32.const 10000)) (then (return (i32.const 0))))
    (if (global.get $freed) (then (global.get $freed) (global.set $freed (i32.const 0)) (return)))
    (global.get $top)
    (global.set $top (i32.add (global.get $top) (local.get $size))))
  (func $free (param $block i32)
    (i32.store (local.get $block) (i32.const -1))
    (global.set $freed (local.get $block)))
  (func $calloc (param $count i32) (param $size i32) (result i32) (local $block i32)
    (local.set $size (i32.mul (local.get $count) (local.get $size)))
    (memory.fill (local.tee $block (call $malloc (local.get $size))) (i32.const 0) (local.get $size))
    (local.get $block))
  (func $realloc (param $old i32) (param $size i32) (result i32) (local $new i32)
    (if (local.tee $new (call $malloc (local.get $size)))
      (then (memory.copy (local.get $new) (local.get $old) (i32.const 12))))
    (local.get $new))

  (func $wrapper (result i32) (call $malloc (i32.const 12)))

  (func $main (export "_start") (local $a i32) (local $b i32) (local $c i32)
    ;; Block 1: two writes at 4 and a read at 8. The last two loads are in no block.
    (local.set $a (call $wrapper))
    (i32.store offset=4 (local.get $a) (i32.const 1))
    (i32.store (i32.add (local.get $a) (i32.const 4)) (i32.const 2))
    (drop (i32.load8_u offset=8 (local.get $a)))
    (drop (i32.load offset=12 (local.get $a)))
    (call $free (local.get $a))
    (drop (i32.load (local.get $a)))

    ;; Block 2, at the same address: a write at 0, then a read before and after it moves.
    (local.set $b (call $wrapper))
    (i32.store (local.get $b) (i32.const 3))
    (drop (call $realloc (local.get $b) (i32.const 20000)))
    (drop (i32.load (local.get $b)))
    (local.set $c (call $realloc (local.get $b) (i32.const 16)))
    (drop (i32.load (local.get $b)))
    (drop (i32.load offset=12 (local.get $c)))

    ;; Block 3: a copy from block 2, an empty copy, and a far write.
    (local.set $a (call $calloc (i32.const 500) (i32.const 4)))
    (memory.copy (local.get $a) (local.get $c) (i32.const 16))
    (memory.copy (local.get $a) (local.get $c) (i32.const 0))
    (i32.store offset=1996 (local.get $a) (i32.const 4))))
