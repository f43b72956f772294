schema: 1
code_object: kernel.hsaco
kernel: scale
grid: [2, 3, 4]
block: [32]
dynamic_lds: 128
expect_fault: address-carry
args:
  - {buffer: in.npy, expect: out.npy, rtol: 0.5, atol: 0.25, straddle_4gib: 8}
  - {bytes: 0a0b}
  - {i32: -1}
  - {u32: 2}
  - {i64: -3}
  - {u64: 4}
  - {f32: 1.0}
  - {f64: 2.0}
