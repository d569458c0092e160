;; The CRC-32 of the bytes 0, 1, 2 and so on, through a table in linear memory. The size is their count.
(module
  (import "wasi_snapshot_preview1" "args_sizes_get" (func $args_sizes_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "args_get" (func $args_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)

  (func $main (export "_start") (local $count i32) (local $i i32) (local $crc i32)
    (local.set $count (call $size (i32.const 50_000_000)))
    (call $fill_table)
    (local.set $crc (i32.const -1))
    (block $done
      (loop $bytes
        (br_if $done (i32.ge_u (local.get $i) (local.get $count)))
        (local.set $crc (call $update (local.get $crc) (local.get $i)))
        (local.set $i (i32.add (local.get $i) (i32.const 1)))
        (br $bytes)))
    (call $print (i32.xor (local.get $crc) (i32.const -1))))

  (func $update (param $crc i32) (param $byte i32) (result i32)
    (i32.xor
      (i32.shr_u (local.get $crc) (i32.const 8))
      (i32.load offset=1024
        (i32.shl (i32.and (i32.xor (local.get $crc) (local.get $byte)) (i32.const 255)) (i32.const 2)))))

  ;; The remainder of each byte, at address 1024.
  (func $fill_table (local $byte i32) (local $bits i32) (local $remainder i32)
    (loop $bytes
      (local.set $remainder (local.get $byte))
      (local.set $bits (i32.const 8))
      (loop $shifts
        (local.set $remainder
          (i32.xor
            (i32.shr_u (local.get $remainder) (i32.const 1))
            (select (i32.const 0xedb88320) (i32.const 0) (i32.and (local.get $remainder) (i32.const 1)))))
        (br_if $shifts (local.tee $bits (i32.sub (local.get $bits) (i32.const 1)))))
      (i32.store offset=1024 (i32.shl (local.get $byte) (i32.const 2)) (local.get $remainder))
      (br_if $bytes (i32.ne (local.tee $byte (i32.add (local.get $byte) (i32.const 1))) (i32.const 256)))))

  ;; The first argument as a number, or the default if there is none.
  (func $size (param $default i32) (result i32) (local $at i32) (local $digit i32) (local $size i32)
    (drop (call $args_sizes_get (i32.const 0) (i32.const 4)))
    (if (i32.lt_u (i32.load (i32.const 0)) (i32.const 2)) (then (return (local.get $default))))
    (drop (call $args_get (i32.const 2048) (i32.const 4096)))
    (local.set $at (i32.load (i32.const 2052)))
    (loop $digits
      (local.set $digit (i32.sub (i32.load8_u (local.get $at)) (i32.const 48)))
      (if (i32.lt_u (local.get $digit) (i32.const 10))
        (then
          (local.set $size (i32.add (i32.mul (local.get $size) (i32.const 10)) (local.get $digit)))
          (local.set $at (i32.add (local.get $at) (i32.const 1)))
          (br $digits))))
    (local.get $size))

  ;; Prints a number and a newline, which are put together backwards from address 63.
  (func $print (param $number i32) (local $at i32)
    (i32.store8 (local.tee $at (i32.const 63)) (i32.const 10))
    (loop $digits
      (local.set $at (i32.sub (local.get $at) (i32.const 1)))
      (i32.store8 (local.get $at) (i32.add (i32.const 48) (i32.rem_u (local.get $number) (i32.const 10))))
      (br_if $digits (local.tee $number (i32.div_u (local.get $number) (i32.const 10)))))
    (i32.store (i32.const 0) (local.get $at))
    (i32.store (i32.const 4) (i32.sub (i32.const 64) (local.get $at)))
    (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))
