;; The call matrix's rows for the calls that managed code makes: the two loops of the sample `calls`, by a function
;; reference, through a method table with one, two and eight receivers in turn, inside a `try`, and ending in a throw.
(module
  (rec
    (type $Method (func (param (ref $Object) i32) (result i32)))
    (type $Table (struct (field $step (ref $Method))))
    (type $Object (sub (struct (field $table (ref $Table)))))
    (type $Class0 (sub final $Object (struct (field $table (ref $Table)))))
    (type $Class1 (sub final $Object (struct (field $table (ref $Table)))))
    (type $Class2 (sub final $Object (struct (field $table (ref $Table)))))
    (type $Class3 (sub final $Object (struct (field $table (ref $Table)))))
    (type $Class4 (sub final $Object (struct (field $table (ref $Table)))))
    (type $Class5 (sub final $Object (struct (field $table (ref $Table)))))
    (type $Class6 (sub final $Object (struct (field $table (ref $Table)))))
    (type $Class7 (sub final $Object (struct (field $table (ref $Table))))))
  (type $Objects (array (ref $Object)))
  (type $Plain (func (param i32) (result i32)))
  (tag $thrown (param i32))

  (func $step (type $Plain) (param $value i32) (result i32) (i32.rem_s (i32.mul (local.get $value) (i32.const 2)) (i32.const 8)))
  (func $throw_step (param $value i32) (result i32)
    (if (global.get $salt) (then (throw $thrown (i32.rem_s (i32.mul (local.get $value) (i32.const 2)) (i32.const 8)))))
    (local.get $value))
  (func $Class0.step (type $Method) (param (ref $Object)) (param $value i32) (result i32)
    (i32.rem_s (i32.mul (local.get $value) (i32.const 2)) (i32.const 8)))
  (func $Class1.step (type $Method) (param (ref $Object)) (param $value i32) (result i32)
    (i32.rem_s (i32.mul (local.get $value) (i32.const 2)) (i32.const 8)))
  (func $Class2.step (type $Method) (param (ref $Object)) (param $value i32) (result i32)
    (i32.rem_s (i32.mul (local.get $value) (i32.const 2)) (i32.const 8)))
  (func $Class3.step (type $Method) (param (ref $Object)) (param $value i32) (result i32)
    (i32.rem_s (i32.mul (local.get $value) (i32.const 2)) (i32.const 8)))
  (func $Class4.step (type $Method) (param (ref $Object)) (param $value i32) (result i32)
    (i32.rem_s (i32.mul (local.get $value) (i32.const 2)) (i32.const 8)))
  (func $Class5.step (type $Method) (param (ref $Object)) (param $value i32) (result i32)
    (i32.rem_s (i32.mul (local.get $value) (i32.const 2)) (i32.const 8)))
  (func $Class6.step (type $Method) (param (ref $Object)) (param $value i32) (result i32)
    (i32.rem_s (i32.mul (local.get $value) (i32.const 2)) (i32.const 8)))
  (func $Class7.step (type $Method) (param (ref $Object)) (param $value i32) (result i32)
    (i32.rem_s (i32.mul (local.get $value) (i32.const 2)) (i32.const 8)))

  (global $table0 (ref $Table) (struct.new $Table (ref.func $Class0.step)))
  (global $table1 (ref $Table) (struct.new $Table (ref.func $Class1.step)))
  (global $table2 (ref $Table) (struct.new $Table (ref.func $Class2.step)))
  (global $table3 (ref $Table) (struct.new $Table (ref.func $Class3.step)))
  (global $table4 (ref $Table) (struct.new $Table (ref.func $Class4.step)))
  (global $table5 (ref $Table) (struct.new $Table (ref.func $Class5.step)))
  (global $table6 (ref $Table) (struct.new $Table (ref.func $Class6.step)))
  (global $table7 (ref $Table) (struct.new $Table (ref.func $Class7.step)))

  ;; Exported and mutable, so that the compiler cannot know them.
  (global $salt (export "salt") (mut i32) (i32.const 1))
  (global $reference (export "reference") (mut (ref $Plain)) (ref.func $step))
  (global $objects (export "objects") (mut (ref $Objects))
    (array.new_fixed $Objects 8
      (struct.new $Class0 (global.get $table0))
      (struct.new $Class1 (global.get $table1))
      (struct.new $Class2 (global.get $table2))
      (struct.new $Class3 (global.get $table3))
      (struct.new $Class4 (global.get $table4))
      (struct.new $Class5 (global.get $table5))
      (struct.new $Class6 (global.get $table6))
      (struct.new $Class7 (global.get $table7))))

  (func $latency_function_reference (export "latency_function_reference") (param $n i64) (result i64)
    (local $i i64) (local $value i32) (local $f (ref $Plain)) (local $salt i32)
    (local.set $f (global.get $reference)) (local.set $salt (global.get $salt))
    (block $done
      (loop $calls
        (br_if $done (i64.ge_s (local.get $i) (local.get $n)))
        (local.set $value (call_ref $Plain (i32.xor (local.get $value) (local.get $salt)) (local.get $f)))
        (local.set $i (i64.add (local.get $i) (i64.const 1)))
        (br $calls)))
    (i64.extend_i32_s (local.get $value)))

  (func $latency_method_one (export "latency_method_one") (param $n i64) (result i64)
    (local $i i64) (local $value i32) (local $this (ref $Object)) (local $all (ref $Objects)) (local $salt i32)
    (local.set $all (global.get $objects)) (local.set $salt (global.get $salt))
    (block $done
      (loop $calls
        (br_if $done (i64.ge_s (local.get $i) (local.get $n)))
        (local.set $value (call_ref $Method
          (local.tee $this (array.get $Objects (local.get $all) (i32.and (i32.wrap_i64 (local.get $i)) (i32.const 0))))
          (i32.xor (local.get $value) (local.get $salt))
          (struct.get $Table $step (struct.get $Object $table (local.get $this)))))
        (local.set $i (i64.add (local.get $i) (i64.const 1)))
        (br $calls)))
    (i64.extend_i32_s (local.get $value)))

  (func $latency_method_two (export "latency_method_two") (param $n i64) (result i64)
    (local $i i64) (local $value i32) (local $this (ref $Object)) (local $all (ref $Objects)) (local $salt i32)
    (local.set $all (global.get $objects)) (local.set $salt (global.get $salt))
    (block $done
      (loop $calls
        (br_if $done (i64.ge_s (local.get $i) (local.get $n)))
        (local.set $value (call_ref $Method
          (local.tee $this (array.get $Objects (local.get $all) (i32.and (i32.wrap_i64 (local.get $i)) (i32.const 1))))
          (i32.xor (local.get $value) (local.get $salt))
          (struct.get $Table $step (struct.get $Object $table (local.get $this)))))
        (local.set $i (i64.add (local.get $i) (i64.const 1)))
        (br $calls)))
    (i64.extend_i32_s (local.get $value)))

  (func $latency_method_many (export "latency_method_many") (param $n i64) (result i64)
    (local $i i64) (local $value i32) (local $this (ref $Object)) (local $all (ref $Objects)) (local $salt i32)
    (local.set $all (global.get $objects)) (local.set $salt (global.get $salt))
    (block $done
      (loop $calls
        (br_if $done (i64.ge_s (local.get $i) (local.get $n)))
        (local.set $value (call_ref $Method
          (local.tee $this (array.get $Objects (local.get $all) (i32.and (i32.wrap_i64 (local.get $i)) (i32.const 7))))
          (i32.xor (local.get $value) (local.get $salt))
          (struct.get $Table $step (struct.get $Object $table (local.get $this)))))
        (local.set $i (i64.add (local.get $i) (i64.const 1)))
        (br $calls)))
    (i64.extend_i32_s (local.get $value)))

  (func $latency_in_try (export "latency_in_try") (param $n i64) (result i64)
    (local $i i64) (local $value i32) (local $salt i32)
    (local.set $salt (global.get $salt))
    (block $done
      (loop $calls
        (br_if $done (i64.ge_s (local.get $i) (local.get $n)))
        (local.set $value (block $caught (result i32) (try_table (result i32) (catch $thrown $caught) (call $step (i32.xor (local.get $value) (local.get $salt))))))
        (local.set $i (i64.add (local.get $i) (i64.const 1)))
        (br $calls)))
    (i64.extend_i32_s (local.get $value)))

  (func $latency_throw (export "latency_throw") (param $n i64) (result i64)
    (local $i i64) (local $value i32) (local $salt i32)
    (local.set $salt (global.get $salt))
    (block $done
      (loop $calls
        (br_if $done (i64.ge_s (local.get $i) (local.get $n)))
        (local.set $value (block $caught (result i32) (try_table (result i32) (catch $thrown $caught) (call $throw_step (i32.xor (local.get $value) (local.get $salt))))))
        (local.set $i (i64.add (local.get $i) (i64.const 1)))
        (br $calls)))
    (i64.extend_i32_s (local.get $value)))

  (func $throughput_function_reference (export "throughput_function_reference") (param $n i64) (result i64)
    (local $i i64) (local $value i32) (local $f (ref $Plain))
    (local.set $f (global.get $reference))
    (block $done
      (loop $calls
        (br_if $done (i64.ge_s (local.get $i) (local.get $n)))
        (local.set $value (i32.add (local.get $value) (call_ref $Plain (i32.wrap_i64 (local.get $i)) (local.get $f))))
        (local.set $i (i64.add (local.get $i) (i64.const 1)))
        (br $calls)))
    (i64.extend_i32_s (local.get $value)))

  (func $throughput_method_one (export "throughput_method_one") (param $n i64) (result i64)
    (local $i i64) (local $value i32) (local $this (ref $Object)) (local $all (ref $Objects))
    (local.set $all (global.get $objects))
    (block $done
      (loop $calls
        (br_if $done (i64.ge_s (local.get $i) (local.get $n)))
        (local.set $value (i32.add (local.get $value) (call_ref $Method
          (local.tee $this (array.get $Objects (local.get $all) (i32.and (i32.wrap_i64 (local.get $i)) (i32.const 0))))
          (i32.wrap_i64 (local.get $i))
          (struct.get $Table $step (struct.get $Object $table (local.get $this))))))
        (local.set $i (i64.add (local.get $i) (i64.const 1)))
        (br $calls)))
    (i64.extend_i32_s (local.get $value)))

  (func $throughput_method_two (export "throughput_method_two") (param $n i64) (result i64)
    (local $i i64) (local $value i32) (local $this (ref $Object)) (local $all (ref $Objects))
    (local.set $all (global.get $objects))
    (block $done
      (loop $calls
        (br_if $done (i64.ge_s (local.get $i) (local.get $n)))
        (local.set $value (i32.add (local.get $value) (call_ref $Method
          (local.tee $this (array.get $Objects (local.get $all) (i32.and (i32.wrap_i64 (local.get $i)) (i32.const 1))))
          (i32.wrap_i64 (local.get $i))
          (struct.get $Table $step (struct.get $Object $table (local.get $this))))))
        (local.set $i (i64.add (local.get $i) (i64.const 1)))
        (br $calls)))
    (i64.extend_i32_s (local.get $value)))

  (func $throughput_method_many (export "throughput_method_many") (param $n i64) (result i64)
    (local $i i64) (local $value i32) (local $this (ref $Object)) (local $all (ref $Objects))
    (local.set $all (global.get $objects))
    (block $done
      (loop $calls
        (br_if $done (i64.ge_s (local.get $i) (local.get $n)))
        (local.set $value (i32.add (local.get $value) (call_ref $Method
          (local.tee $this (array.get $Objects (local.get $all) (i32.and (i32.wrap_i64 (local.get $i)) (i32.const 7))))
          (i32.wrap_i64 (local.get $i))
          (struct.get $Table $step (struct.get $Object $table (local.get $this))))))
        (local.set $i (i64.add (local.get $i) (i64.const 1)))
        (br $calls)))
    (i64.extend_i32_s (local.get $value)))

  (func $throughput_in_try (export "throughput_in_try") (param $n i64) (result i64)
    (local $i i64) (local $value i32)
    (block $done
      (loop $calls
        (br_if $done (i64.ge_s (local.get $i) (local.get $n)))
        (local.set $value (i32.add (local.get $value) (block $caught (result i32) (try_table (result i32) (catch $thrown $caught) (call $step (i32.wrap_i64 (local.get $i)))))))
        (local.set $i (i64.add (local.get $i) (i64.const 1)))
        (br $calls)))
    (i64.extend_i32_s (local.get $value)))

  (func $throughput_throw (export "throughput_throw") (param $n i64) (result i64)
    (local $i i64) (local $value i32)
    (block $done
      (loop $calls
        (br_if $done (i64.ge_s (local.get $i) (local.get $n)))
        (local.set $value (i32.add (local.get $value) (block $caught (result i32) (try_table (result i32) (catch $thrown $caught) (call $throw_step (i32.wrap_i64 (local.get $i)))))))
        (local.set $i (i64.add (local.get $i) (i64.const 1)))
        (br $calls)))
    (i64.extend_i32_s (local.get $value))))
