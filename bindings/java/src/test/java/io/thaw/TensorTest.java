package io.thaw;

import static io.thaw.Fixtures.assertMentions;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.Arrays;

class TensorTest {
    @Test
    void newTensorsAreZeroed() {
        assertArrayEquals(
                new double[2][3], Tensor.zeros(DType.FLOAT16, 2, 3).toArray(double[][].class));
        assertArrayEquals(
                new String[] {"", ""}, Tensor.zeros(DType.STRING, 2).toArray(String[].class));
        assertEquals(1, Tensor.zeros(DType.BOOL).size());
        assertArrayEquals(
                new int[2][0],
                Tensor.zeros(DType.INT8, 2, 0).fill(new int[0]).toArray(int[][].class));
    }

    @Test
    void everyWayOfFillingAgrees() {
        Tensor want = Tensor.of(new float[][] {{1, 2, 3}, {4, 5, 6}});
        Tensor byElement = blank();
        for (int i = 0; i < 6; i++) {
            byElement.setInt(i + 1, i / 3, i % 3);
        }
        Tensor direct = blank();
        direct.buffer().asFloatBuffer().put(new float[] {1, 2, 3, 4, 5, 6});
        FloatBuffer floats = FloatBuffer.wrap(new float[] {0, 1, 2, 3, 4, 5, 6}, 1, 6);
        ByteBuffer bigEndian = ByteBuffer.allocateDirect(24);
        bigEndian.asFloatBuffer().put(floats.duplicate());
        Tensor[] filled = {
            byElement,
            direct,
            blank().setRow(0, new int[] {1, 2, 3}).setRow(1, want.row(1)),
            blank().setColumn(0, new long[] {1, 4})
                    .setColumn(1, new double[] {2, 5})
                    .setColumn(2, want.column(2)),
            blank().fill(new short[][] {{1, 2, 3}, {4, 5, 6}}),
            blank().fill(floats),
            blank().fill(bigEndian),
            blank().fill(want.buffer()),
            Tensor.of(floats).reshape(2, 3)
        };
        for (Tensor tensor : filled) {
            assertEquals(want, tensor);
        }
        assertEquals(1, floats.position());
        assertArrayEquals(
                new long[] {7, 9, 7, 8, 8, 8},
                blank().fill(7).setColumn(1, 9f).setRow(1, 8L).toArray(long[].class));
    }

    private static Tensor blank() {
        return Tensor.zeros(DType.FLOAT32, 2, 3);
    }

    @Test
    void byteStringsAreKeptWholeAndApart() {
        byte[] bytes = {(byte) 0x89, 0, -1, 0};
        Tensor tensor =
                Tensor.ofBytes(Arrays.asList(bytes, new byte[0])).setString("\uD83D\uDE00", 1);
        bytes[0] = 1;
        tensor.getBytes(0)[1] = 1;
        assertArrayEquals(new byte[] {(byte) 0x89, 0, -1, 0}, tensor.getBytes(0));
        assertEquals(4, tensor.getBytes(1).length);
        assertEquals("string [2] {<4 bytes>, \"\uD83D\uDE00\"}", tensor.toString());
    }

    @Test
    void wholeTypesTakeOnlyWhatTheyHold() {
        Executable[] misfits = {
            () -> Tensor.zeros(DType.INT32).setLong(1L << 31),
            () -> Tensor.zeros(DType.INT64).setDouble(0.5),
            () -> Tensor.zeros(DType.INT64).setDouble(0x1p63),
            () -> Tensor.zeros(DType.INT64).setDouble(Double.NaN),
            () -> Tensor.zeros(DType.UINT8).setInt(256),
            () -> Tensor.zeros(DType.UINT32).setInt(-1),
            () -> Tensor.zeros(DType.UINT64, 1).fill(new int[] {-1}),
            () -> Tensor.zeros(DType.BOOL).setInt(2),
            () -> Tensor.of(1L << 40).getInt(),
            () -> Tensor.of(new float[] {1.5f}).toArray(int[].class),
            () -> blank().fill("text")
        };
        for (Executable misfit : misfits) {
            assertMentions(
                    assertThrows(IllegalArgumentException.class, misfit).getMessage(),
                    "cannot hold");
        }
        assertEquals(200, Tensor.zeros(DType.UINT8, 1).fill(new byte[] {(byte) 200}).getInt(0));
        assertEquals(0x1p64, Tensor.zeros(DType.UINT64).setLong(-1).getDouble());
        assertEquals(Long.MAX_VALUE, Tensor.of(Long.MAX_VALUE).getLong());
    }

    @Test
    void aRefusedFillChangesNothing() {
        Tensor tensor = Tensor.of(new int[] {1, 2});
        assertThrows(IllegalArgumentException.class, () -> tensor.fill(new double[] {3, 0.5}));
        assertEquals("int32 [2] {1, 2}", tensor.toString());
    }

    @Test
    void wrongShapesAndIndexesAreRefused() {
        Executable[] shapes = {
            () -> Tensor.of(new int[][] {{1}, {2, 3}}),
            () -> Tensor.of(Arrays.asList(1, 2)),
            () -> Tensor.zeros(DType.INT8, -1),
            () -> Tensor.zeros(DType.INT8, new long[9]),
            () -> Tensor.zeros(DType.FLOAT32, 1 << 16, 1 << 16, 1 << 16, 1 << 16),
            () -> blank().fill(new float[3][2]),
            () -> blank().setRow(0, new float[2]),
            () -> blank().reshape(5),
            () -> blank().toArray(float[][][].class)
        };
        for (Executable wrong : shapes) {
            assertThrows(IllegalArgumentException.class, wrong);
        }
        Executable[] indexes = {
            () -> blank().getFloat(0, 3),
            () -> blank().getFloat(1),
            () -> blank().row(-1),
            () -> blank().setColumn(3, 0),
            () -> Tensor.of(1).column(0)
        };
        for (Executable wrong : indexes) {
            assertThrows(IndexOutOfBoundsException.class, wrong);
        }
    }

    /** Each value survives, and the midpoint of two neighbours goes to the even one. */
    @Test
    void narrowFloatsRoundToNearestEven() {
        assertEquals(65504, narrow(DType.FLOAT16, 0x7BFF).getDouble());
        assertEquals(-0x1p-24, narrow(DType.FLOAT16, 0x8001).getDouble());
        assertEquals(1.5, narrow(DType.BFLOAT16, 0x3FC0).getDouble());
        for (DType dtype : Arrays.asList(DType.FLOAT16, DType.BFLOAT16)) {
            for (int bits = 0; Double.isFinite(narrow(dtype, bits).getDouble()); bits++) {
                double value = narrow(dtype, bits).getDouble();
                double midpoint = (value + narrow(dtype, bits + 1).getDouble()) / 2;
                assertEquals(narrow(dtype, bits | 0x8000), Tensor.zeros(dtype).setDouble(-value));
                assertEquals(
                        narrow(dtype, bits + bits % 2), Tensor.zeros(dtype).setDouble(midpoint));
            }
            assertEquals(
                    Double.POSITIVE_INFINITY, Tensor.zeros(dtype).setDouble(1e300).getDouble());
            assertEquals(Double.NaN, Tensor.zeros(dtype).setDouble(Double.NaN).getDouble());
        }
    }

    private static Tensor narrow(DType dtype, int bits) {
        Tensor tensor = Tensor.zeros(dtype);
        tensor.buffer().putShort((short) bits);
        return tensor;
    }
}
