// What the iterator types of one op claim.
#id = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @row_sums(%A: memref<4x8xf32>, %s: memref<4xf32>, %t: tensor<4x8xf32>, %u: tensor<4xf32>) {
  linalg.generic {indexing_maps = [#id, #row], iterator_types = ["parallel", "reduction"]} ins(%A : memref<4x8xf32>) outs(%s : memref<4xf32>) { // finding: none
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    linalg.yield %c : f32
  }
  linalg.generic {indexing_maps = [#id, #row], iterator_types = ["parallel", "parallel"]} ins(%A : memref<4x8xf32>) outs(%s : memref<4xf32>) { // finding: race
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    linalg.yield %c : f32
  }
  %r = linalg.generic {indexing_maps = [#id, #row], iterator_types = ["parallel", "parallel"]} ins(%t : tensor<4x8xf32>) outs(%u : tensor<4xf32>) { // finding: race
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    linalg.yield %c : f32
  } -> tensor<4xf32>
  return
}
func.func @in_place(%A: memref<8x8xf32>, %t: tensor<8x8xf32>) {
  linalg.add ins(%A, %A : memref<8x8xf32>, memref<8x8xf32>) outs(%A : memref<8x8xf32>) // finding: none
  linalg.transpose ins(%A : memref<8x8xf32>) outs(%A : memref<8x8xf32>) permutation = [1, 0] // finding: race
  %r = linalg.transpose ins(%t : tensor<8x8xf32>) outs(%t : tensor<8x8xf32>) permutation = [1, 0] // finding: none
  return
}
!half = memref<4xf32, strided<[1], offset: ?>>
func.func @halves(%A: memref<8xf32>, %k: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %low = memref.subview %A[%c0] [4] [1] : memref<8xf32> to !half
  %next = memref.subview %A[%c1] [4] [1] : memref<8xf32> to !half
  %high = memref.subview %A[%c4] [4] [1] : memref<8xf32> to !half
  %any = memref.subview %A[%k] [4] [1] : memref<8xf32> to !half
  linalg.copy ins(%low : !half) outs(%high : !half) // finding: none
  linalg.copy ins(%low : !half) outs(%next : !half) // finding: race
  linalg.copy ins(%low : !half) outs(%any : !half) // finding: possible-race
  return
}
#line = affine_map<(i) -> (i)>
func.func @payloads(%bins: memref<8xindex>, %A: memref<8xf32>, %counts: memref<4xf32>) {
  linalg.generic {indexing_maps = [#line, #line], iterator_types = ["parallel"]} ins(%bins : memref<8xindex>) outs(%A : memref<8xf32>) {
  ^bb0(%bin: index, %a: f32):
    %i = linalg.index 0 : index
    %x = memref.load %counts[%i] : memref<4xf32> // expect: out-of-bounds
    memref.store %a, %counts[%bin] : memref<4xf32> // expect: unknown // finding: possible-race
    linalg.yield %x : f32
  }
  linalg.generic {indexing_maps = [#line], iterator_types = ["parallel"]} outs(%A : memref<8xf32>) { // finding: race
  ^bb0(%a: f32):
    %i = linalg.index 0 : index
    %j = affine.apply affine_map<(i) -> (7 - i)>(%i)
    %x = memref.load %A[%j] : memref<8xf32> // expect: safe
    linalg.yield %x : f32
  }
  return
}
