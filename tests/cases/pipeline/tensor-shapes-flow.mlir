// Each function makes a tensor of n + 1 elements in some way, and reads its elements n and n + 1.
!t = tensor<?xf32>
func.func @made(%a: !t, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : !t
  %m = arith.addi %n, %c1 : index
  %one = tensor.from_elements %x : tensor<1xf32>
  %empty = tensor.empty(%m) : !t
  %0 = tensor.extract %empty[%n] : !t // expect: safe
  %1 = tensor.extract %empty[%m] : !t // expect: out-of-bounds
  %splat = tensor.splat %x[%m] : !t
  %2 = tensor.extract %splat[%n] : !t // expect: safe
  %3 = tensor.extract %splat[%m] : !t // expect: out-of-bounds
  %padded = tensor.pad %a low[1] high[0] { // expect: safe
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : !t to !t
  %4 = tensor.extract %padded[%n] : !t // expect: safe
  %5 = tensor.extract %padded[%m] : !t // expect: out-of-bounds
  %joined = tensor.concat dim(0) %a, %one : (!t, tensor<1xf32>) -> !t
  %6 = tensor.extract %joined[%n] : !t // expect: safe
  %7 = tensor.extract %joined[%m] : !t // expect: out-of-bounds
  %generated = tensor.generate %m {
  ^bb0(%i: index):
    %e = tensor.extract %splat[%i] : !t // expect: safe
    %f = tensor.extract %a[%i] : !t // expect: out-of-bounds
    tensor.yield %e : f32
  } : !t
  %sum = arith.addf %generated, %splat : !t
  %filled = linalg.add ins(%sum, %padded : !t, !t) outs(%empty : !t) -> !t // expect: safe
  %bad = linalg.add ins(%sum, %a : !t, !t) outs(%empty : !t) -> !t // expect: out-of-bounds
  %buffer = bufferization.to_buffer %filled : !t to memref<?xf32>
  %8 = memref.load %buffer[%n] : memref<?xf32> // expect: safe
  %clone = bufferization.clone %buffer : memref<?xf32> to memref<?xf32>
  %back = bufferization.to_tensor %clone restrict : memref<?xf32> to !t
  %copy = bufferization.alloc_tensor() copy(%back) : !t
  %new = bufferization.alloc_tensor(%m) : !t
  %put = bufferization.materialize_in_destination %copy in %new : (!t, !t) -> !t // expect: safe
  bufferization.materialize_in_destination %a in writable %clone : (!t, memref<?xf32>) -> () // expect: out-of-bounds
  %9 = tensor.extract %put[%m] : !t // expect: out-of-bounds
  %unranked = tensor.cast %put : !t to tensor<*xf32>
  %ranked = tensor.cast %unranked : tensor<*xf32> to !t
  %10 = tensor.extract %ranked[%m] : !t // expect: out-of-bounds
  return
}
func.func @carried(%a: !t, %x: f32, %flag: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : !t
  %kept = scf.for %i = %c0 to %n step %c1 iter_args(%t = %a) -> !t {
    %size = tensor.dim %t, %c0 : !t
    %fresh = tensor.empty(%size) : !t
    %u = tensor.insert %x into %t[%i] : !t // expect: safe
    %v = scf.if %flag -> !t {
      scf.yield %u : !t
    } else {
      scf.yield %fresh : !t
    }
    scf.yield %v : !t
  }
  %0 = tensor.extract %kept[%n] : !t // expect: out-of-bounds
  %shrunk = scf.for %i = %c0 to %n step %c1 iter_args(%t = %a) -> !t {
    %e = tensor.extract %t[%i] : !t // expect: unknown
    %rest = tensor.extract_slice %a[0] [%i] [1] : !t to !t // expect: safe
    scf.yield %rest : !t
  }
  %called = func.call @same(%kept) : (!t) -> !t
  %1 = tensor.extract %called[%n] : !t // expect: out-of-bounds
  return
}
func.func private @same(%a: !t) -> !t {
  %r = linalg.exp ins(%a : !t) outs(%a : !t) -> !t
  return %r : !t
}
func.func private @first(%a: !t) -> f32 {
  %c0 = arith.constant 0 : index
  %e = tensor.extract %a[%c0] : !t // expect: conditional
  return %e : f32
}
func.func @reshaped(%a: tensor<?x4xf32>, %b: tensor<10xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %n = tensor.dim %a, %c0 : tensor<?x4xf32>
  %all = arith.muli %n, %c4 : index
  %flat = tensor.collapse_shape %a [[0, 1]] : tensor<?x4xf32> into !t // expect: safe
  %0 = tensor.extract %flat[%all] : !t // expect: out-of-bounds
  %square = tensor.expand_shape %flat [[0, 1]] output_shape [4, %n] : !t into tensor<4x?xf32> // expect: safe
  %loose = tensor.cast %b : tensor<10xf32> to !t // expect: safe
  %short = tensor.cast %loose : !t to tensor<8xf32> // expect: out-of-bounds
  %uneven = tensor.expand_shape %loose [[0, 1]] output_shape [%c3, 3] : !t into tensor<?x3xf32> // expect: out-of-bounds
  %shape = tensor.from_elements %c4, %n : tensor<2xindex>
  %turned = tensor.reshape %flat(%shape) : (!t, tensor<2xindex>) -> tensor<?x?xf32> // expect: safe
  %1 = tensor.extract %turned[%c4, %c0] : tensor<?x?xf32> // expect: out-of-bounds
  %none = tensor.empty(%c0) : !t
  %2 = func.call @first(%none) : (!t) -> f32 // expect: out-of-bounds
  %3 = tensor.insert_slice %loose into %b[0] [%c4] [1] : !t into tensor<10xf32> // expect: out-of-bounds
  %v = vector.transfer_read %b[%c4], %x : tensor<10xf32>, vector<8xf32> // expect: safe
  %4 = vector.transfer_write %v, %b[%c4] {in_bounds = [true]} : vector<8xf32>, tensor<10xf32> // expect: out-of-bounds
  return
}
func.func @packed(%a: !t, %x: f32, %tile: index) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : !t
  %up = affine.apply affine_map<(n) -> (n ceildiv 8)>(%n)
  %down = affine.apply affine_map<(n) -> (n floordiv 8)>(%n)
  %room = tensor.empty(%up) : tensor<?x8xf32>
  %tight = tensor.empty(%down) : tensor<?x8xf32>
  %0 = linalg.pack %a padding_value(%x : f32) inner_dims_pos = [0] inner_tiles = [8] into %room : !t -> tensor<?x8xf32> // expect: safe
  %1 = linalg.pack %a inner_dims_pos = [0] inner_tiles = [8] into %room : !t -> tensor<?x8xf32> // expect: conditional
  %2 = linalg.unpack %0 inner_dims_pos = [0] inner_tiles = [8] into %a : tensor<?x8xf32> -> !t // expect: safe
  %3 = linalg.unpack %tight inner_dims_pos = [0] inner_tiles = [8] into %a : tensor<?x8xf32> -> !t // expect: conditional
  %is_positive = arith.cmpi sgt, %tile, %c0 : index
  cf.assert %is_positive, "tile"
  %count = affine.apply affine_map<()[n, t] -> (n ceildiv t)>()[%n, %tile]
  %any = tensor.empty(%count, %tile) : tensor<?x?xf32>
  %4 = linalg.pack %a padding_value(%x : f32) inner_dims_pos = [0] inner_tiles = [%tile] into %any : !t -> tensor<?x?xf32> // expect: safe
  %5 = linalg.unpack %4 inner_dims_pos = [0] inner_tiles = [%tile] into %a : tensor<?x?xf32> -> !t // expect: safe
  %6 = linalg.softmax dimension(1) ins(%room : tensor<?x8xf32>) outs(%tight : tensor<?x8xf32>) -> tensor<?x8xf32> // expect: conditional
  %less = arith.subi %down, %up : index
  %7 = tensor.pad %a low[0] high[%less] { // expect: conditional
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : !t to !t
  return
}

func.func @through_three_loops(%T: tensor<?xf32>, %x: f32) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %T, %c0 : tensor<?xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %T) -> tensor<?xf32> {
    %s = scf.for %j = %c0 to %n step %c1 iter_args(%b = %a) -> tensor<?xf32> {
      %t = scf.for %k = %c0 to %n step %c1 iter_args(%c = %b) -> tensor<?xf32> {
        %d = tensor.insert %x into %c[%k] : tensor<?xf32>  // expect: safe
        scf.yield %d : tensor<?xf32>
      }
      scf.yield %t : tensor<?xf32>
    }
    scf.yield %s : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}
