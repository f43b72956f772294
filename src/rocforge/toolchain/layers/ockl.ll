; The two functions of ROCm's device library that gpu.block_dim and gpu.grid_dim call, for
; machines whose ROCm is absent or older than the chip.
;
; Both read the hidden kernel arguments of code object versions 5 and 6:
;   bytes  0..11  i32 x 3  the number of full workgroups
;   bytes 12..17  i16 x 3  the size of a full workgroup
;   bytes 18..23  i16 x 3  the size of a last, partial workgroup, or 0
; `dim` is 0, 1 or 2.

target triple = "amdgcn-amd-amdhsa"

%HiddenArguments = type { [3 x i32], [3 x i16], [3 x i16] }

define i64 @__ockl_get_local_size(i32 %dim) alwaysinline nounwind {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %count.ptr = getelementptr inbounds %HiddenArguments, ptr addrspace(4) %hidden, i32 0, i32 0, i32 %dim
  %full.ptr = getelementptr inbounds %HiddenArguments, ptr addrspace(4) %hidden, i32 0, i32 1, i32 %dim
  %partial.ptr = getelementptr inbounds %HiddenArguments, ptr addrspace(4) %hidden, i32 0, i32 2, i32 %dim
  %count = load i32, ptr addrspace(4) %count.ptr
  %full = load i16, ptr addrspace(4) %full.ptr
  %partial = load i16, ptr addrspace(4) %partial.ptr

  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  %is.x = icmp eq i32 %dim, 0
  %is.y = icmp eq i32 %dim, 1
  %y.or.z = select i1 %is.y, i32 %y, i32 %z
  %id = select i1 %is.x, i32 %x, i32 %y.or.z

  %is.full = icmp ult i32 %id, %count
  %size = select i1 %is.full, i16 %full, i16 %partial
  %wide = zext i16 %size to i64
  ret i64 %wide
}

define i64 @__ockl_get_num_groups(i32 %dim) alwaysinline nounwind {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %count.ptr = getelementptr inbounds %HiddenArguments, ptr addrspace(4) %hidden, i32 0, i32 0, i32 %dim
  %partial.ptr = getelementptr inbounds %HiddenArguments, ptr addrspace(4) %hidden, i32 0, i32 2, i32 %dim
  %count = load i32, ptr addrspace(4) %count.ptr
  %partial = load i16, ptr addrspace(4) %partial.ptr

  %has.partial = icmp ne i16 %partial, 0
  %extra = zext i1 %has.partial to i32
  %groups = add i32 %count, %extra
  %wide = zext i32 %groups to i64
  ret i64 %wide
}
