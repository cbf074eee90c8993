// Everything here has a meaning to MLIR and none, or little, to the analyses. Printing must keep it.
func.func @flags(%i: i32, %x: f32, %d: f64, %t: tensor<2xf32>) -> (i32 {acme.result}) {
  %a = arith.addi %i, %i overflow<nsw> : i32
  %b = arith.muli %a, %i overflow<nsw, nuw> {acme.tag} : i32
  %c = arith.trunci %b overflow<nuw> : i32 to i8
  %e = arith.divsi %a, %i exact : i32
  %f = arith.addf %x, %x fastmath<nnan, ninf> : f32
  %g = math.sqrt %x fastmath<fast> : f32
  %h = arith.truncf %d toward_zero fastmath<fast> : f64 to f32
  %k = arith.cmpf olt, %x, %x fastmath<nnan> : f32
  %m = arith.cmpf olt, %t, %t : tensor<2xf32>
  %n = arith.select %m, %t, %t {acme.tag} : tensor<2xi1>, tensor<2xf32>
  %nan = arith.constant 0x7C01 : f16
  %blob = arith.constant dense_resource<blob> : tensor<2xi32>
  return {acme.tag} %b : i32
}
{-# dialect_resources: { builtin: { blob: "0x040000000100000002000000" } } #-}

// -----

memref.global "public" constant @table : memref<2xi32> = dense<[1, 2]> {alignment = 64}
func.func nested @declared(memref<4xf32> {llvm.noalias})
llvm.func extern_weak fastcc @variadic(i32 {llvm.signext}, ...) -> (i32 {llvm.zeroext})
func.func public @memory(%A: memref<4x4xf32> {llvm.noalias}, %B: memref<4xf32>, %tag: memref<1xi32>, %i: index, %m: vector<4xi1>) attributes {acme.tag} {
  %g = memref.get_global @table : memref<2xi32> {acme.tag}
  %a = memref.alloc() {alignment = 64} : memref<4xf32>
  %r = memref.realloc %a {alignment = 32} : memref<4xf32> to memref<8xf32>
  %n = memref.dim {acme.tag} %A, %i : memref<4x4xf32>
  %x = memref.load %B[%i] {alignment = 4, nontemporal = true} : memref<4xf32>
  %y = memref.atomic_rmw addf %x, %B[%i] {acme.tag} : (f32, memref<4xf32>) -> f32
  memref.copy %B, %B {acme.tag} : memref<4xf32> to memref<4xf32>
  "memref.dma_start"(%A, %i, %i, %B, %i, %n, %tag, %i) {acme.tag} : (memref<4x4xf32>, index, index, memref<4xf32>, index, index, memref<1xi32>, index) -> ()
  "affine.dma_wait"(%tag, %n) {acme.tag, tag_map = affine_map<() -> (0)>} : (memref<1xi32>, index) -> ()
  %s = memref.subview %A[0, 0] [1, 4] [1, 1] {acme.tag} : memref<4x4xf32> to memref<4xf32>
  %c = memref.collapse_shape %A [[0, 1]] {acme.tag} : memref<4x4xf32> into memref<16xf32>
  %u = memref.cast %B {acme.tag} : memref<4xf32> to memref<?xf32>
  %w = memref.assume_alignment %B, 16 {acme.tag} : memref<4xf32>
  %p:4 = memref.extract_strided_metadata %B : memref<4xf32> -> memref<f32>, index, index, index {acme.tag}
  %v = vector.transfer_read %B[%i], %x {acme.tag, permutation_map = affine_map<(d0) -> (0)>} : memref<4xf32>, vector<4xf32>
  vector.maskedstore %B[%i], %m, %v {alignment = 16} : memref<4xf32>, vector<4xi1>, vector<4xf32>
  %l:2 = affine.delinearize_index %i into (2, 2) {acme.tag} : index, index
  return
}

// -----

func.func @control(%c: i1, %n: index) {
  scf.forall (%i) in (%n) {
  } {mapping = [#gpu.thread<x>]}
  scf.while : () -> () {
    scf.condition(%c) {acme.tag}
  } do {
    scf.yield {acme.tag}
  } attributes {acme.tag}
  scf.index_switch %n {acme.tag} default {
    scf.yield
  }
  affine.for %i = 0 to %n {
  } {acme.unroll = 4}
  cf.assert %c, "no" {acme.tag}
  cf.cond_br %c weights([9, 1]), ^a, ^b {acme.tag}
^a:
  cf.br ^b {acme.tag}
^b:
  return
}

// -----

module attributes {gpu.container_module, acme.tag} {
  gpu.module @kernels [#nvvm.target<chip = "sm_80">] {
    gpu.func @k(%A: memref<4xf32> {llvm.noalias}) workgroup(%w: memref<4xf32, 3> {llvm.align = 16 : i64}) private(%p: memref<1xf32, 5>) kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
      %t = gpu.thread_id x upper_bound 4 {acme.tag}
      %x = memref.load %w[%t] : memref<4xf32, 3>
      gpu.return
    }
  }
  func.func @launch(%n: index, %m: index, %bytes: i32, %A: memref<?xindex>) {
    %ready = gpu.wait async
    %done = gpu.launch async [%ready] blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n) threads(%tx, %ty, %tz) in (%sx = %m, %sy = %m, %sz = %m) dynamic_shared_memory_size %bytes module(@kernels) function(@outlined) workgroup(%w: memref<4xf32, 3>) {
      memref.store %sx, %A[%tx] : memref<?xindex>
      gpu.terminator
    } {acme.tag}
    gpu.launch clusters(%cx, %cy, %cz) in (%ux = %m, %uy = %n, %uz = %n) blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n) threads(%tx, %ty, %tz) in (%sx = %m, %sy = %m, %sz = %m) {
      memref.store %uy, %A[%cx] : memref<?xindex>
      gpu.terminator
    }
    return
  }
}
