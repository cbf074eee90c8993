// Doubles an image in tiles of 8 x 8. The last row of tiles is cut short, but the last column is not.
#start = affine_map<(d0) -> (d0)>
#last_row = affine_map<(d0) -> (d0 + 8, 20)>
#last_column = affine_map<(d0) -> (d0 + 8)>

func.func @brighten(%image: memref<20x29xf32>, %out: memref<20x29xf32>) {
  affine.for %ii = 0 to 20 step 8 {
    affine.for %jj = 0 to 29 step 8 {
      affine.for %i = #start(%ii) to min #last_row(%ii) {
        affine.for %j = #start(%jj) to min #last_column(%jj) {
          %pixel = affine.load %image[%i, %j] : memref<20x29xf32>
          %twice = arith.addf %pixel, %pixel : f32
          affine.store %twice, %out[%i, %j] : memref<20x29xf32>
        }
      }
    }
  }
  return
}
