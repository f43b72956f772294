// RUN: client-opt --cse %s | FileCheck %s
// RUN: client-opt-static --cse %s | FileCheck %s

// CHECK-LABEL: func @effects
// CHECK-NEXT: client.impure
// CHECK-NEXT: client.end
func.func @effects() {
  %0 = "client.pure"() : () -> i32
  %1 = "client.impure"() : () -> i32
  "client.end"() : () -> ()
}

// CHECK-LABEL: func @isolation
// CHECK: client.pure
// CHECK: client.isolated
// CHECK-NEXT: client.pure
func.func @isolation() -> i32 {
  %0 = "client.pure"() : () -> i32
  "client.isolated"() ({
    %1 = "client.pure"() : () -> i32
    func.call @use(%1) : (i32) -> ()
  }) : () -> ()
  return %0 : i32
}

func.func private @use(i32)
