// Rank 0 and sizes of 0, through copies, casts and views.
func.func private @printMemrefF64(memref<*xf64>) attributes {llvm.emit_c_interface}
func.func private @printMemrefShapeF64(memref<*xf64>) attributes {llvm.emit_c_interface}

func.func @show(%any: memref<*xf64>) {
  call @printMemrefF64(%any) : (memref<*xf64>) -> ()
  return
}

func.func @main() {
  %zero = arith.constant 0 : index
  %half = arith.constant 0.5 : f64
  %cell = memref.alloca() : memref<f64>
  %other = memref.alloca() : memref<f64>
  affine.store %half, %cell[] : memref<f64>
  affine.for %i = 0 to 3 {
    %old = affine.load %cell[] : memref<f64>
    %new = arith.addf %old, %old : f64
    affine.store %new, %cell[] : memref<f64>
  }
  memref.copy %cell, %other : memref<f64> to memref<f64>
  %u0 = memref.cast %other : memref<f64> to memref<*xf64>
  call @show(%u0) : (memref<*xf64>) -> ()

  // A copy of rank 0 that cannot be one block, since its target has an offset.
  %row = memref.alloca() : memref<3xf64>
  linalg.fill ins(%half : f64) outs(%row : memref<3xf64>)
  %last = memref.subview %row[2] [1] [1] : memref<3xf64> to memref<f64, strided<[], offset: 2>>
  memref.copy %cell, %last : memref<f64> to memref<f64, strided<[], offset: 2>>
  %u1 = memref.cast %row : memref<3xf64> to memref<*xf64>
  call @show(%u1) : (memref<*xf64>) -> ()

  %wide = memref.alloca() : memref<5x0x2xf64>
  %gaps = memref.reinterpret_cast %row to offset: [0], sizes: [5, 0, 2], strides: [7, 3, 2]
    : memref<3xf64> to memref<5x0x2xf64, strided<[7, 3, 2]>>
  memref.copy %wide, %gaps : memref<5x0x2xf64> to memref<5x0x2xf64, strided<[7, 3, 2]>>
  call @show(%u1) : (memref<*xf64>) -> ()
  %u2 = memref.cast %wide : memref<5x0x2xf64> to memref<*xf64>
  call @printMemrefShapeF64(%u2) : (memref<*xf64>) -> ()

  %bytes = memref.alloca() : memref<0xi8>
  %none = memref.view %bytes[%zero][] : memref<0xi8> to memref<0x6xf64>
  %u3 = memref.cast %none : memref<0x6xf64> to memref<*xf64>
  call @printMemrefShapeF64(%u3) : (memref<*xf64>) -> ()
  return
}
