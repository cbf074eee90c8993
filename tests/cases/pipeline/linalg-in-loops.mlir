// Loops around linalg ops.
!a = memref<8x4xf32, strided<[16, 1], offset: ?>>
!b = memref<4x8xf32, strided<[8, 1], offset: ?>>
func.func @tiles_of_k(%A: memref<8x16xf32>, %B: memref<16x8xf32>, %C: memref<8x8xf32>, %D: memref<8x4xf32>) {
  affine.for %k = 0 to 16 step 4 { // loop: reduction
    %a = memref.subview %A[0, %k] [8, 4] [1, 1] : memref<8x16xf32> to !a
    %b = memref.subview %B[%k, 0] [4, 8] [1, 1] : memref<16x8xf32> to !b
    linalg.matmul ins(%a, %b : !a, !b) outs(%C : memref<8x8xf32>) // expect: safe
  }
  affine.for %k = 0 to 16 step 4 { // loop: sequential
    %a = memref.subview %A[0, %k] [8, 4] [1, 1] : memref<8x16xf32> to !a
    linalg.copy ins(%a : !a) outs(%D : memref<8x4xf32>)
  }
  affine.for %k = 0 to 16 step 4 { // loop: parallel
    %a = memref.subview %A[0, %k] [8, 4] [1, 1] : memref<8x16xf32> to !a
    linalg.copy ins(%D : memref<8x4xf32>) outs(%a : !a)
  }
  affine.for %k = 0 to 20 step 4 { // loop: parallel
    %a = memref.subview %A[0, %k] [8, 4] [1, 1] : memref<8x16xf32> to !a // expect: out-of-bounds
    linalg.exp ins(%a : !a) outs(%a : !a) // expect: out-of-bounds
  }
  return
}
#line = affine_map<(i) -> (i)>
func.func @payloads(%A: memref<8xf32>, %B: memref<8xf32>, %zero: f32) {
  affine.for %k = 0 to 4 { // loop: reduction
    linalg.generic {indexing_maps = [#line, #line], iterator_types = ["parallel"]} ins(%A : memref<8xf32>) outs(%B : memref<8xf32>) {
    ^bb0(%a: f32, %b: f32):
      %c = arith.subf %b, %a : f32
      linalg.yield %c : f32
    }
  }
  affine.for %k = 0 to 4 { // loop: sequential
    linalg.generic {indexing_maps = [#line, #line], iterator_types = ["parallel"]} ins(%A : memref<8xf32>) outs(%B : memref<8xf32>) {
    ^bb0(%a: f32, %b: f32):
      %c = arith.subf %a, %b : f32
      linalg.yield %c : f32
    }
  }
  affine.for %k = 0 to 4 { // loop: sequential
    linalg.generic {indexing_maps = [#line, #line], iterator_types = ["parallel"]} ins(%B : memref<8xf32>) outs(%B : memref<8xf32>) {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      linalg.yield %c : f32
    }
  }
  scf.forall (%k) in (4) {
    linalg.fill ins(%zero : f32) outs(%B : memref<8xf32>) // finding: benign-race
  }
  scf.forall (%k) in (4) { // loop: parallel
    %own = memref.alloca() : memref<8xf32>
    linalg.copy ins(%A : memref<8xf32>) outs(%own : memref<8xf32>) // finding: none
  }
  return
}
func.func @shared(%t: tensor<8xf32>) -> tensor<8xf32> {
  %r = scf.forall (%i) = (0) to (8) step (4) shared_outs(%o = %t) -> tensor<8xf32> { // loop: parallel
    %s = tensor.extract_slice %o[%i] [4] [1] : tensor<8xf32> to tensor<4xf32>
    %e = linalg.exp ins(%s : tensor<4xf32>) outs(%s : tensor<4xf32>) -> tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %e into %o[%i] [4] [1] : tensor<4xf32> into tensor<8xf32> // finding: none
    }
  }
  %q = scf.forall (%i) = (0) to (8) step (4) shared_outs(%o = %r) -> tensor<8xf32> { // loop: sequential
    %s = tensor.extract_slice %o[2] [4] [1] : tensor<8xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %s into %o[%i] [4] [1] : tensor<4xf32> into tensor<8xf32> // expect: safe
    }
  }
  return %q : tensor<8xf32>
}

func.func @every_iteration_adds_into_one_row(%A: memref<8xf32>, %B: memref<8xf32>) {
  scf.forall (%i) in (8) {
    linalg.add ins(%A, %B : memref<8xf32>, memref<8xf32>) outs(%B : memref<8xf32>)  // finding: race
  }
  return
}
