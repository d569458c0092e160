(module
  ;; `main` is taken over at its loop. `apply` is optimized for `double`, and again once it meets `halve`.
  (type $step (func (param i32) (result i32)))
  (table funcref (elem $double $halve))
  (func $double (type $step) (i32.add (i32.shl (local.get 0) (i32.const 1)) (i32.const 1)))
  (func $halve (type $step) (i32.xor (i32.shr_u (local.get 0) (i32.const 1)) (i32.const 77)))
  (func $apply (param $x i32) (param $which i32) (result i32) (local $left i32)
    (local.set $left (i32.const 8))
    (loop $again
      (local.set $x (call_indirect (type $step) (local.get $x) (local.get $which)))
      (br_if $again (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (local.get $x))
  (func $once (result i32) (i32.const 3))
  (func $main (export "main") (param $n i32) (result i32) (local $i i32) (local $x i32)
    (local.set $x (call $once))
    (loop $again
      (local.set $x (call $apply (local.get $x) (i32.gt_u (local.get $i) (i32.shr_u (local.get $n) (i32.const 1)))))
      (br_if $again (i32.ne (local.tee $i (i32.add (local.get $i) (i32.const 1))) (local.get $n))))
    (local.get $x))
  ;; This never runs. The test fills it, so that the module is large enough for the adaptive tier.
  (func $idle (export "idle") (param i32) (result i32) (local.get 0) (;FILL;)))
