// Wide accesses, and the vector ops that go with them.
func.func private @printMemrefF32(memref<*xf32>) attributes {llvm.emit_c_interface}
memref.global @grid : memref<3x4xf32> = dense<[[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0], [9.0, 10.0, 11.0, 12.0]]>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %pad = arith.constant -1.5 : f32
  %grid = memref.get_global @grid : memref<3x4xf32>

  %row = affine.vector_load %grid[1, 0] : memref<3x4xf32>, vector<4xf32>
  %pads = vector.broadcast %pad : f32 to vector<4xf32>
  %fused = vector.fma %row, %row, %pads : vector<4xf32>
  vector.print %fused : vector<4xf32>
  %sum = vector.reduction <add>, %fused, %pad : vector<4xf32> into f32
  vector.print %sum : f32
  %most = vector.reduction <maximumf>, %fused : vector<4xf32> into f32
  vector.print %most : f32

  %corner = vector.transfer_read %grid[%c1, %c2], %pad : memref<3x4xf32>, vector<3x3xf32>
  vector.print %corner : vector<3x3xf32>
  %mask2 = vector.create_mask %c2, %c1 : vector<3x2xi1>
  %turned = vector.transfer_read %grid[%c0, %c1], %pad, %mask2
    {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<3x4xf32>, vector<2x3xf32>
  vector.print %turned : vector<2x3xf32>
  %repeated = vector.transfer_read %grid[%c1, %c1], %pad
    {in_bounds = [false, true], permutation_map = affine_map<(i, j) -> (i, 0)>} : memref<3x4xf32>, vector<3x2xf32>
  vector.print %repeated : vector<3x2xf32>
  %lane = vector.extract %corner[1, %c1] : f32 from vector<3x3xf32>
  %changed = vector.insert %lane, %row[3] : f32 into vector<4xf32>
  vector.print %changed : vector<4xf32>
  %line = vector.extract %turned[0] : vector<3xf32> from vector<2x3xf32>
  vector.print %line : vector<3xf32>
  %back = vector.transpose %turned, [1, 0] : vector<2x3xf32> to vector<3x2xf32>
  %flat = vector.shape_cast %back : vector<3x2xf32> to vector<6xf32>
  vector.print %flat : vector<6xf32>

  %front = vector.constant_mask [2] : vector<4xi1>
  %tail = vector.maskedload %grid[%c2, %c2], %front, %pads : memref<3x4xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.print %tail : vector<4xf32>
  %odd = arith.constant dense<[false, true, false, true]> : vector<4xi1>
  %spread = vector.expandload %grid[%c0, %c1], %odd, %pads : memref<3x4xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.print %spread : vector<4xf32>
  %offsets = arith.constant dense<[0, 3, 99, 1]> : vector<4xi32>
  %picked = vector.gather %grid[%c1, %c0] [%offsets], %odd, %pads
    : memref<3x4xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.print %picked : vector<4xf32>
  %less = arith.cmpf olt, %tail, %row : vector<4xf32>
  %least = arith.select %less, %tail, %row : vector<4xi1>, vector<4xf32>
  vector.print %less : vector<4xi1>

  vector.store %least, %grid[%c0, %c0] : memref<3x4xf32>, vector<4xf32>
  vector.compressstore %grid[%c1, %c2], %odd, %fused : memref<3x4xf32>, vector<4xi1>, vector<4xf32>
  vector.transfer_write %turned, %grid[%c2, %c2] : vector<2x3xf32>, memref<3x4xf32>
  %all = memref.cast %grid : memref<3x4xf32> to memref<*xf32>
  call @printMemrefF32(%all) : (memref<*xf32>) -> ()

  // Each triple is padded to 8 bytes.
  %bytes = memref.alloca() : memref<16xi8>
  %triples = memref.view %bytes[%c0][] : memref<16xi8> to memref<2xvector<3xi16>>
  %shorts = memref.view %bytes[%c0][] : memref<16xi8> to memref<8xi16>
  %triple = arith.constant dense<[7, -8, 9]> : vector<3xi16>
  memref.store %triple, %triples[%c1] : memref<2xvector<3xi16>>
  %second = affine.vector_load %shorts[4] : memref<8xi16>, vector<3xi16>
  vector.print %second : vector<3xi16>
  return
}
