; E18: s_monitor_sleep never has bit 15 set. It may be refused, or given a limit.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - > %t 2>&1 || true
; RUN: FileCheck %s < %t

; CHECK: {{s_monitor_sleep ([0-9][0-9]?|0x[0-7]?[0-9a-f]?[0-9a-f]?[0-9a-f])$|(error|ERROR): .*sleep}}

define void @k() {
  call void @llvm.amdgcn.s.monitor.sleep(i16 32768)
  ret void
}
