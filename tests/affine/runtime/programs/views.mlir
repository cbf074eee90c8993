// Every kind of view of one table, printed with its offset and strides.
func.func private @printMemrefI32(memref<*xi32>) attributes {llvm.emit_c_interface}
memref.global "private" constant @shape : memref<2xindex> = dense<[8, 3]>

func.func @show(%any: memref<*xi32>) {
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  return
}

func.func @main() {
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %eight = arith.constant 8 : index
  %bytes = memref.alloc() : memref<104xi8>
  %table = memref.view %bytes[%eight][] : memref<104xi8> to memref<4x6xi32>
  affine.parallel (%i, %j) = (0, 0) to (4, 6) {
    %k = affine.apply affine_map<(i, j) -> (10 * i + j)>(%i, %j)
    %v = arith.index_cast %k : index to i32
    affine.store %v, %table[%i, %j] : memref<4x6xi32>
  }
  %all = memref.cast %table : memref<4x6xi32> to memref<*xi32>
  call @show(%all) : (memref<*xi32>) -> ()

  %tile = memref.subview %table[%one, 5] [%two, 3] [2, -2] : memref<4x6xi32> to memref<?x3xi32, strided<[12, -2], offset: ?>>
  %u0 = memref.cast %tile : memref<?x3xi32, strided<[12, -2], offset: ?>> to memref<*xi32>
  call @show(%u0) : (memref<*xi32>) -> ()

  %turned = memref.transpose %table (i, j) -> (j, i) : memref<4x6xi32> to memref<6x4xi32, strided<[1, 6]>>
  %dense = memref.alloca() : memref<6x4xi32>
  memref.copy %turned, %dense : memref<6x4xi32, strided<[1, 6]>> to memref<6x4xi32>
  %cube = memref.expand_shape %dense [[0, 1], [2]] output_shape [2, 3, 4] : memref<6x4xi32> into memref<2x3x4xi32>
  %u1 = memref.cast %cube : memref<2x3x4xi32> to memref<*xi32>
  call @show(%u1) : (memref<*xi32>) -> ()
  %rows = memref.collapse_shape %cube [[0], [1, 2]] : memref<2x3x4xi32> into memref<2x12xi32>
  %u2 = memref.cast %rows : memref<2x12xi32> to memref<*xi32>
  call @show(%u2) : (memref<*xi32>) -> ()

  // These count from the pointer that memref.view shifted, not from the tile.
  %repeated = memref.reinterpret_cast %u0 to offset: [%two], sizes: [2, 3], strides: [0, 7]
    : memref<*xi32> to memref<2x3xi32, strided<[0, 7], offset: ?>>
  %u3 = memref.cast %repeated : memref<2x3xi32, strided<[0, 7], offset: ?>> to memref<*xi32>
  call @show(%u3) : (memref<*xi32>) -> ()
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %tile
    : memref<?x3xi32, strided<[12, -2], offset: ?>> -> memref<i32>, index, index, index, index, index
  vector.print %offset : index
  vector.print %sizes#0 : index
  vector.print %strides#0 : index
  %column = memref.reinterpret_cast %base to offset: [0], sizes: [4, 1], strides: [6, 1]
    : memref<i32> to memref<4x1xi32, strided<[6, 1]>>
  %u4 = memref.cast %column : memref<4x1xi32, strided<[6, 1]>> to memref<*xi32>
  call @show(%u4) : (memref<*xi32>) -> ()

  %shape = memref.get_global @shape : memref<2xindex>
  %tall = memref.reshape %table(%shape) : (memref<4x6xi32>, memref<2xindex>) -> memref<?x?xi32>
  %u5 = memref.cast %tall : memref<?x?xi32> to memref<*xi32>
  call @show(%u5) : (memref<*xi32>) -> ()
  %rank = memref.rank %u5 : memref<*xi32>
  vector.print %rank : index
  memref.dealloc %bytes : memref<104xi8>
  return
}
