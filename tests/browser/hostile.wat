;; Names that a page, a spreadsheet or a terminal could take for orders. Some calls are inlined,
;; and some stay. Under all three, `trap` stops and `spin` runs long enough to be sampled.
(module
  (global $rounds (mut i32) (i32.const 1))
  (func $markup (@name "</script><b>") (export "markup") (param i32) (result i32)
    (if (result i32) (i32.gt_s (local.get 0) (i32.const 1))
      (then (call $markup (i32.sub (local.get 0) (i32.const 1))))
      (else (call $formula (local.get 0)))))
  (func $formula (@name "=1+1") (param i32) (result i32)
    (call $escape (local.get 0)))
  (func $escape (@name "\1b[31mred\"&amp;") (param i32) (result i32)
    (local $left i32)
    (local.set $left (i32.mul (i32.div_u (i32.const 1) (local.get 0)) (global.get $rounds)))
    (loop (br_if 0 (local.tee $left (i32.div_u (i32.sub (local.get $left) (i32.const 1)) (local.get 0)))))
    (local.get $left))
  (func (export "_start") (drop (call $markup (i32.const 3))))
  (func (export "spin") (global.set $rounds (i32.const 20_000_000)) (drop (call $markup (i32.const 1))))
  (func (export "trap") (drop (call $markup (i32.const 0)))))
