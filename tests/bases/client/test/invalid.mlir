// RUN: not client-opt %s 2>&1 | FileCheck %s

// CHECK: block with no terminator
func.func @unfinished() {
  %0 = "client.pure"() : () -> i32
}
