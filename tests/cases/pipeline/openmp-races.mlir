func.func @shared_and_private(%m: memref<9xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %down = arith.constant -1 : index
  %shared = memref.alloca() : memref<f32>
  omp.parallel {
    %own = memref.alloca() : memref<f32>
    omp.wsloop {
      omp.loop_nest (%i) : index = (%c0) to (%c8) inclusive step (%c1) {
        %v = memref.load %m[%i] : memref<9xf32> // expect: safe
        memref.store %v, %own[] : memref<f32> // finding: none
        memref.store %v, %shared[] : memref<f32> // finding: race
        omp.yield
      }
    }
    omp.terminator
  }
  omp.parallel {
    omp.wsloop {
      omp.loop_nest (%i) : index = (%c8) to (%c0) inclusive step (%down) {
        %before = arith.subi %i, %c1 : index
        %v = memref.load %m[%before] : memref<9xf32> // expect: out-of-bounds
        omp.critical {
          memref.store %v, %shared[] : memref<f32> // finding: possible-race|none
          omp.terminator
        }
        omp.yield
      }
    }
    omp.terminator
  }
  omp.parallel {
    omp.wsloop {
      omp.loop_nest (%i, %j) : index = (%c0, %c0) to (%c1, %n) step (%c1, %c1) collapse(2) { // loop: parallel
        %v = memref.load %m[%j] : memref<9xf32> // expect: conditional
        omp.yield
      }
    }
    omp.terminator
  }
  return
}
