// One of each op that the reader understands, in loose spacing. It is not meant to be run.
func.func @f(%A: memref<?x8xf32>, %n: index, %i32: i32, %m: vector<4xi1>, %T: memref<1xi32>) {
 %c0 = arith.constant 0 : index
 %c1 = arith.constant 1 : index
 %z = arith.constant 0.0 : f32
 %r = affine.for %i = max affine_map<()[s0]->(s0,0)>()[%n] to %n step 2 iter_args(%a = %z) -> f32 {
  affine.if affine_set<(d0)[s0]:(d0-s0>=0)>(%i)[%n] { %v = affine.load %A[%i+symbol(%n), 3] : memref<?x8xf32> }
  affine.yield %a : f32
 }
 %q = affine.parallel (%i,%j) = (max(0,%n),0) to (min(%n,4),3) step (1,2) reduce ("addf") -> f32 { affine.yield %z : f32}
 scf.forall (%i,%j) in (%n,4) { }
 %pr = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%z) -> f32 { scf.reduce(%z : f32) { ^bb0(%a: f32, %b: f32): scf.reduce.return %a : f32 } }
 scf.for unsigned %k = %i32 to %i32 step %i32 : i32 {}
 %d:2 = affine.delinearize_index %n into (%n, 4) : index, index
 %l = affine.linearize_index disjoint [%n,%n] by (%n, 4) : index
 %s = memref.subview %A[%n,0][1,4][1,2] : memref<?x8xf32> to memref<4xf32,strided<[2],offset:?>>
 %e = memref.expand_shape %A [[0,1],[2]] output_shape [%n,2,8] : memref<?x8xf32> into memref<?x2x8xf32>
 %t = memref.transpose %A (i,j)->(j,i) : memref<?x8xf32> to memref<8x?xf32,strided<[1,8]>>
 %rc = memref.reinterpret_cast %A to offset:[0],sizes:[%n],strides:[1] : memref<?x8xf32> to memref<?xf32>
 %v = vector.transfer_read %A[%n,%n], %z, %m {in_bounds=[true], permutation_map=affine_map<(a,b)->(a)>} : memref<?x8xf32>, vector<4xf32>
 vector.transfer_write %v, %A[%n,%n] : vector<4xf32>, memref<?x8xf32>
 %ml = vector.maskedload %A[%n,%n], %m, %v : memref<?x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
 vector.maskedstore %A[%n,%n], %m, %v : memref<?x8xf32>, vector<4xi1>, vector<4xf32>
 %c = arith.cmpi ult, %n, %c0 : index
 %ic = arith.cmpi sle, %n, %c0 : index
 %at = memref.atomic_rmw addf %z, %A[%n,%n] : (f32, memref<?x8xf32>) -> f32
 %al = memref.alloc(%n) : memref<?x8xf32, 1>
 affine.dma_start %A[%n,0], %al[0,%n], %T[0], %n, %c1, %c1 : memref<?x8xf32>, memref<?x8xf32,1>, memref<1xi32>
 affine.dma_wait %T[0], %n : memref<1xi32>
 memref.dma_start %A[%n,%n], %al[%n,%n], %n, %T[%c0], %c1, %c1 : memref<?x8xf32>, memref<?x8xf32,1>, memref<1xi32>
 %w = scf.while (%k = %c0) : (index) -> index {
  %go = arith.cmpi slt, %k, %n : index
  scf.condition(%go) %k : index
 } do {
 ^bb0(%j: index):
  %next = arith.addi %j, %c1 : index
  scf.yield %next : index
 }
 %sw = scf.index_switch %n -> index case 2 { scf.yield %c1 : index } default { scf.yield %c0 : index }
 %pick = scf.if %c -> index { scf.yield %c0 : index } else { scf.yield %c1 : index }
 %gv = memref.get_global @g : memref<2xi32>
 %gl = memref.load %gv[%pick] : memref<2xi32>
 %flat = memref.collapse_shape %A [[0, 1]] : memref<?x8xf32> into memref<?xf32>
 %any = memref.cast %flat : memref<?xf32> to memref<*xf32>
 %shaped = memref.reshape %any(%T) : (memref<*xf32>, memref<1xi32>) -> memref<?xf32>
 %bytes = memref.alloca() : memref<64xi8>
 %words = memref.view %bytes[%c0][%n] : memref<64xi8> to memref<?xf32>
 %meta:4 = memref.extract_strided_metadata %flat : memref<?xf32> -> memref<f32>, index, index, index
 %aligned = memref.assume_alignment %flat, 16 : memref<?xf32>
 %len = memref.dim %flat, %c0 : memref<?xf32>
 memref.copy %flat, %words : memref<?xf32> to memref<?xf32>
 %ga = memref.generic_atomic_rmw %flat[%c0] : memref<?xf32> { ^bb0(%old: f32): memref.atomic_yield %old : f32 }
 %vl = affine.vector_load %flat[symbol(%n) floordiv 2] : memref<?xf32>, vector<4xf32>
 vector.store %vl, %flat[%c1] : memref<?xf32>, vector<4xf32>
 %inf = arith.constant 0x7F800000 : f32
 %tiny = arith.constant 1.0e-30 : f64
 func.call @g2(%flat) : (memref<?xf32>) -> ()
 memref.dealloc %al : memref<?x8xf32, 1>
 cf.assert %ic, "x"
 %tx0 = gpu.thread_id x upper_bound 4
 gpu.launch blocks(%bx,%by,%bz) in (%gx=%n,%gy=%c1,%gz=%c1) threads(%tx,%ty,%tz) in (%sx=%n,%sy=%c1,%sz=%c1) workgroup(%shared : memref<4xf32, 3>) { gpu.terminator }
 cf.cond_br %c, ^a(%n: index), ^b
^a(%x: index):
 cf.switch %i32 : i32, [default: ^b, 4: ^a(%n: index)]
^b:
 return
}
module attributes {gpu.container_module} { gpu.module @m { gpu.func @k(%a: memref<4xf32>) workgroup(%w: memref<4xf32,3>) kernel attributes {known_block_size = array<i32: 4,1,1>} { gpu.return } } }
memref.global "private" constant @g : memref<2xi32> = dense<[1,2]>
func.func private @g2(memref<?xf32>)
func.func @arrays(%t: tensor<?x8xf32>, %M: memref<?x8xf32>, %n: index, %z: f32) {
 %c0 = arith.constant 0 : index
 %d = tensor.dim %t,%c0 : tensor<?x8xf32>
 %e = tensor.empty(%d) : tensor<?xf32>
 %g = linalg.generic {indexing_maps=[affine_map<(i,j)->(i,j)>,affine_map<(i,j)->(i)>],iterator_types=["parallel","reduction"]} ins(%t:tensor<?x8xf32>) outs(%e:tensor<?xf32>) {
  ^bb0(%a: f32, %b: f32): %i = linalg.index 0 : index
  %x = tensor.extract %e[%i] : tensor<?xf32>
  linalg.yield %x : f32 } -> tensor<?xf32>
 %r = linalg.reduce ins(%t:tensor<?x8xf32>) outs(%g:tensor<?xf32>) dimensions=[1] (%a: f32, %b: f32) { linalg.yield %a : f32 }
 linalg.fill ins(%z:f32) outs(%M:memref<?x8xf32>)
 %s = tensor.extract_slice %t[%n,0][1,4][1,%n] : tensor<?x8xf32> to tensor<4xf32>
 %u = tensor.insert_slice %s into %r[%n][4][1] : tensor<4xf32> into tensor<?xf32>
 %p = tensor.pad %u low[%n] high[1] { ^bb0(%i: index): tensor.yield %z : f32 } : tensor<?xf32> to tensor<?xf32>
 %j = tensor.concat dim(0) %p,%s : (tensor<?xf32>,tensor<4xf32>) -> tensor<?xf32>
 %k = linalg.pack %j padding_value(%z:f32) inner_dims_pos=[0] inner_tiles=[8] into %t : tensor<?xf32> -> tensor<?x8xf32>
 %f = tensor.collapse_shape %k [[0,1]] : tensor<?x8xf32> into tensor<?xf32>
 %B = bufferization.to_buffer %f : tensor<?xf32> to memref<?xf32>
 return
}
